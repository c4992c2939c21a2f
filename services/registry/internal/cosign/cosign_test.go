package cosign

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/irr"
)

var (
	now      = time.Unix(1_800_000_000, 0)
	settings = directory.Settings{RouteServerASN: 64496}
	roots    = [2]directory.Signer{signer(1), signer(2)}
)

func signer(seed byte) directory.Signer {
	return directory.NewSigner(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)))
}

func key(number int) directory.Key { return directory.Key{1, byte(number >> 8), byte(number)} }

func port(asn uint32, k directory.Key, hosts ...int) Claim {
	claim := Claim{Port: directory.Port{ASN: asn, Key: k}}
	for _, host := range hosts {
		claim.Addresses = append(claim.Addresses, netip.AddrFrom4([4]byte{10, 0, byte(host >> 8), byte(host)}))
	}
	return claim
}

type world struct {
	t         *testing.T
	published *directory.Publication
	claims    [2]Claims
	memos     [2]Memo
}

func newWorld(t *testing.T) *world {
	published, err := directory.Open(nil, directory.Operator{Signer: roots[0], Peer: roots[1].Public})
	if err != nil {
		t.Fatal(err)
	}
	w := &world{t: t, published: published}
	for side := range w.claims {
		w.claims[side].Servers[0] = directory.Server{Key: key(60_000 + side), Endpoint: fmt.Sprintf("rs%d.example:443", side)}
		w.claims[side].Limits = map[uint32]directory.Limits{}
		w.claims[side].Prefixes = map[uint32]irr.Data{}
	}
	return w
}

// settle publishes until no draft is due. Each must pass the partner's review and follow the one before.
func (w *world) settle() []*pb.Dispute {
	w.t.Helper()
	for range 5 {
		agreement := Agree(w.published, w.claims, &w.memos[0])
		draft := agreement.Draft(settings, now)
		if draft == nil {
			return agreement.Disputes
		}
		content, previous := draft.Encode(), w.published.Directory
		err := Reviewer{w.published, w.claims[directory.Partner], settings, &w.memos[1]}.Review(content, now)
		if err == nil {
			signatures := []*directorypb.Signature{roots[0].Sign(content), roots[1].Sign(content)}
			w.published, err = w.published.Merge(&directorypb.SignedDirectory{Format: 1, Directory: content, Signatures: signatures}, nil)
		}
		if err != nil {
			w.t.Fatalf("an honest draft is refused: %v", err)
		}
		for _, member := range draft.Members {
			kept := func(old directory.Member) bool { return old.Position == member.Position && old.ASN == member.ASN }
			if member.Position < previous.Width && !slices.ContainsFunc(previous.Members, kept) {
				w.t.Fatalf("position %d changed hands", member.Position)
			}
		}
	}
	w.t.Fatal("the drafts never end")
	return nil
}

func (w *world) claim(ports ...Claim) {
	w.claims[0].Ports, w.claims[1].Ports = slices.Clone(ports), slices.Clone(ports)
}

func (w *world) expect(listed int, words ...string) {
	w.t.Helper()
	disputes := w.settle()
	if len(w.published.Directory.Members) != listed ||
		!slices.EqualFunc(disputes, words, func(d *pb.Dispute, words string) bool { return strings.Contains(d.Detail, words) }) {
		w.t.Fatalf("got %d members and %v, want %d and %q", len(w.published.Directory.Members), disputes, listed, words)
	}
}

// put keeps one operator's keys and addresses unique, as its database does.
func put(claims *Claims, claim Claim) {
	claims.Ports = append(slices.DeleteFunc(claims.Ports, func(old Claim) bool { return newIndex([]Claim{old}).like(claim.Port) != nil }), claim)
	delete(claims.Removed, claim.Key)
}

// Few keys, addresses and prefixes, so that they collide all the time.
func TestAnyClaimsGiveDraftsThatThePartnerSigns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	w, mostListed, mostClassic := newWorld(t), 0, 0
	w.settle()
	for range 2000 {
		claim := port(1+random.Uint32N(3), key(random.IntN(12)), random.Perm(16)[:1+random.IntN(2)]...)
		claim.Name, claim.Placed = []string{"", "a", "b"}[random.IntN(3)], random.IntN(8) == 0
		var ranges []irr.Range
		for range random.IntN(4) {
			bits := 8 + random.IntN(3)
			prefix := netip.PrefixFrom(netip.AddrFrom4([4]byte{10, byte(random.IntN(256))}), bits).Masked()
			shortest := uint8(bits + random.IntN(2))
			ranges = append(ranges, irr.Range{Prefix: prefix, MinLength: shortest, MaxLength: shortest + uint8(random.IntN(3))})
		}
		claim.Gateway = claim.ASN == 3 && random.IntN(4) > 0
		action, pair, limits := random.IntN(18), random.IntN(3), directory.Limits{random.Uint32N(3), random.Uint32N(3)}
		for _, side := range [][]int{{0}, {1}, {0, 1}, {0, 1}}[random.IntN(4)] {
			switch claims := &w.claims[side]; action {
			case 0:
				claims.Removed = map[directory.Key]bool{claim.Key: true}
				claims.Ports = slices.DeleteFunc(claims.Ports, func(old Claim) bool { return old.Key == claim.Key })
			case 1:
				claims.Servers[pair] = directory.Server{Key: key(8 + random.IntN(12)), Endpoint: fmt.Sprint("rs.example:", 1+random.IntN(12))}
			case 2, 3:
				claims.Prefixes[claim.ASN] = irr.Data{Ranges: irr.Normalise(ranges), Origins: []uint32{claim.ASN}}
			case 4:
				delete(claims.Prefixes, claim.ASN)
			case 5:
				claims.Servers[pair] = directory.Server{}
			case 6:
				claims.Limits[claim.ASN] = limits
			case 7, 8, 9, 10:
				claims.Classic = slices.DeleteFunc(claims.Classic, func(old directory.Port) bool { return newIndex([]Claim{claim}).like(old) != nil })
				if action != 7 {
					claims.Classic = append(claims.Classic, claim.Classic())
				}
			default:
				put(claims, claim)
			}
		}
		before := w.published
		w.settle()
		for _, member := range w.published.Directory.Members {
			earlier, _ := before.Member(member.Key)
			claimed := func(c Claim) bool { return c.Matches(member.Port) }
			if !earlier.Matches(member.Port) && (!slices.ContainsFunc(w.claims[0].Ports, claimed) || !slices.ContainsFunc(w.claims[1].Ports, claimed)) {
				t.Fatalf("%s is listed without both operators", member.Port)
			}
		}
		for _, port := range w.published.Directory.Classic {
			byExchange, byPartner := slices.ContainsFunc(w.claims[0].Classic, port.Matches), slices.ContainsFunc(w.claims[1].Classic, port.Matches)
			if !slices.ContainsFunc(before.Directory.Classic, port.Matches) && (!byExchange || !byPartner) {
				t.Fatalf("%s is classic without both operators", port)
			}
		}
		for asn, data := range w.published.Directory.Authorisations {
			for _, claims := range w.claims {
				if own, ok := claims.Prefixes[asn]; ok && len(irr.Uncovered(own.Ranges, data.Ranges)) > 0 {
					t.Fatalf("AS%d has prefixes that an operator does not authorise", asn)
				}
			}
		}
		mostListed = max(mostListed, len(w.published.Directory.Members))
		mostClassic = max(mostClassic, len(w.published.Directory.Classic))
	}
	if mostListed < 5 || mostClassic < 3 {
		t.Fatalf("only %d members and %d classic ports were ever listed together", mostListed, mostClassic)
	}
}

func TestABadRecordStopsNoOther(t *testing.T) {
	w := newWorld(t)
	w.claim(port(1, key(1), 1), port(2, w.claims[1].Servers[0].Key, 2), port(3, roots[0].Public, 3))
	w.expect(1, "route server's", "operator's")

	// The first port's new address is in dispute, so the directory keeps its old one from the second.
	w.claim(port(1, key(1), 5), port(2, key(2), 1), port(3, key(3), 3))
	w.claims[1].Ports[0] = port(1, key(1), 6)
	w.claims[0].Servers[0].Key = key(1)
	w.expect(2, "route server is also another's", "different addresses", "still lists 10.0.0.1")

	w.claim(port(1, key(1), 5), port(2, key(2), 1), port(3, key(3), 3), port(4, key(4)), port(5, key(5), 9))
	w.claims[0].Servers, w.claims[0].Ports = directory.Servers{}, slices.Delete(w.claims[0].Ports, 3, 4)
	var err error
	if w.claims[1].PortClaims, err = DecodePortClaims(directory.Partner, w.claims[1].Encode()); err != nil {
		t.Fatal(err)
	}
	w.expect(4, "record is invalid")
}

func TestPositionsRunOutForNewPortsOnly(t *testing.T) {
	w := newWorld(t)
	ports := make([]Claim, directory.MaxWidth+1)
	for index := range ports {
		ports[index] = port(uint32(1+index), key(index), index)
	}
	w.claim(ports...)
	w.expect(directory.MaxWidth, "positions have been given out")
}

func TestTheLargestListGivesWay(t *testing.T) {
	huge := irr.Data{Origins: make([]uint32, directory.MaxPrefixBytes/5)}
	all := map[uint32]irr.Data{1: huge, 2: {Origins: []uint32{2}}}
	w := newWorld(t)
	w.claim(port(1, key(1), 1), port(2, key(2), 2))
	if w.claims[0].Unfit = Fit(all); len(all) != 1 || len(all[2].Origins) != 1 {
		t.Fatalf("%v were left out", w.claims[0].Unfit)
	}
	w.expect(2, "no room")
}
