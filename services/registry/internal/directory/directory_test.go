package directory

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/directory/v1"
	"ixward/services/registry/internal/irr"
)

var exchange, partner, successor = signer(1), signer(2), signer(3)

func signer(seed byte) Signer {
	return NewSigner(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize)))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func signedVersion(version uint64) *pb.SignedDirectory {
	content := (&Directory{
		Version: version, Settings: Settings{RouteServerASN: 64496}, Width: 1,
		Servers:        Pairs{{{Key{1}, "a.example:1"}, 3: {Key{4}, "a.example:2"}}, {{Key{2}, "b.example:1"}, 3: {Key{5}, "b.example:2"}}},
		Members:        []Member{{Port: Port{ASN: 64501, Key: Key{3}, Gateway: true, Addresses: []netip.Addr{netip.MustParseAddr("192.0.2.1")}}}},
		Classic:        []Port{{ASN: 64502, Addresses: []netip.Addr{netip.MustParseAddr("192.0.2.2")}}},
		Limits:         map[uint32]ListedLimits{64501: {Limits: Limits{10, 0}}, 64502: {Limits{0, 20}, [2]bool{false, true}}},
		Authorisations: map[uint32]irr.Data{64501: {Ranges: []irr.Range{{Prefix: netip.MustParsePrefix("10.0.0.0/8"), MinLength: 8, MaxLength: 9}}}},
	}).Encode()
	return &pb.SignedDirectory{Format: Format, Directory: content, Signatures: []*pb.Signature{exchange.Sign(content), partner.Sign(content)}}
}

func atVersion(version uint64, operator Operator) *Publication {
	return must(must(Open(nil, operator)).Merge(signedVersion(version), nil))
}

var (
	asExchange = Operator{Side: Exchange, Signer: exchange, Peer: partner.Public}
	asPartner  = Operator{Side: Partner, Signer: partner, Peer: exchange.Public}
)

func rotated(p *Publication) *Publication {
	return must(Open(Marshal(p.Proto()), Operator{Side: Exchange, Signer: successor, Previous: []Signer{exchange}, Peer: partner.Public})).Endorse()
}

func TestARotationSurvivesALostSignature(t *testing.T) {
	// One operator restarted with a new key between signing version 2 and getting it back.
	behind, ahead := rotated(atVersion(1, asExchange)), atVersion(2, asPartner)
	if must(ahead.Merge(&pb.SignedDirectory{Format: Format, Statements: behind.Successions()}, nil)) != ahead {
		t.Error("a succession was taken without the new key's signature, which verifiers would then miss")
	}
	if _, err := behind.Merge(ahead.Proto(), nil); err == nil {
		t.Error("a signature by the old key counts for a draft that was never proposed")
	}
	proposed := sha256.Sum256(ahead.content)
	behind = must(behind.Merge(ahead.Proto(), proposed[:]))
	ahead = must(ahead.Merge(behind.Proto(), nil))
	if !proto.Equal(ahead.Proto(), behind.Proto()) || ahead.Chains.Ends()[Exchange] != successor.Public {
		t.Error("the operators did not converge on the new key")
	}
	if must(Open(Marshal(behind.Proto()), asExchange)).CanSign() == nil {
		t.Error("a replica with the old key would still sign")
	}
}

func TestRevocationsOnlyAccumulate(t *testing.T) {
	own := atVersion(1, asExchange)
	first, second := must(own.Revoke([]Key{{7}})), must(own.Revoke([]Key{{8}}))
	peer := must(must(atVersion(1, asPartner).Merge(first.Proto(), nil)).Merge(second.Proto(), nil))
	restored := must(second.Merge(peer.Proto(), nil))
	peer = must(peer.Merge(restored.Proto(), nil))
	for _, p := range []*Publication{restored, peer} {
		if !p.Revoked(Key{7}) || !p.Revoked(Key{8}) || len(p.revocations) != 1 || must(p.Merge(first.Proto(), nil)) != p {
			t.Errorf("the %s does not have one revocation of both keys", p.operator.Side)
		}
	}

	stripped := rotated(restored).Proto()
	stripped.Statements = stripped.Statements[:1]
	peer = must(peer.Merge(stripped, nil))
	peer = must(peer.Merge(&pb.SignedDirectory{Format: Format, Statements: must(own.Revoke([]Key{{9}})).Proto().Statements}, nil))
	if !peer.Revoked(Key{7}) || peer.Revoked(Key{9}) {
		t.Error("after a rotation, the old key's revocations must stay and its new ones must not count")
	}
}

func TestADamagedOfferBringsNothingFalse(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	held, genuine := atVersion(1, asPartner), rotated(must(atVersion(2, asExchange).Revoke([]Key{{7}})))
	empty := must(Open(nil, asPartner))
	for range 2000 {
		encoded := Marshal(genuine.Proto())
		encoded[random.IntN(len(encoded))] ^= byte(1 + random.IntN(255))
		var offer pb.SignedDirectory
		if proto.Unmarshal(encoded, &offer) != nil {
			continue
		}
		// The plain twin knows no earlier authorisations.
		fast, fastErr := held.Decode(offer.Directory)
		plain, plainErr := empty.Decode(offer.Directory)
		if (fastErr == nil) != (plainErr == nil) || fastErr == nil && !bytes.Equal(fast.Encode(), plain.Encode()) {
			t.Fatalf("%x is read in two ways", offer.Directory)
		}
		merged, err := held.Merge(&offer, nil)
		if err == nil && merged != held && (!bytes.Equal(merged.content, genuine.content) || len(merged.RevokedSince(genuine)) > 0) {
			t.Fatalf("%x was believed", encoded)
		}
	}
}

func TestEndpoints(t *testing.T) {
	for want, endpoints := range map[bool][]string{
		true: {"rs.example.net:443", "rs.example.net.:1", "localhost:7179", "a_b.1x:65535", "192.0.2.1:179", "[2001:db8::1]:179"},
		false: {
			"", "rs.example.net", "rs.example.net:0", "a:65536", "a:+1", "192.0.2.300:1", "2001:db8::1:179", "[fe80::1%eth0]:1", "-a.example:1",
			"a-.example:1", "a..example:1", "é.example:1", "a:1\n", "https://a:1", strings.Repeat("a", 64) + ":1", strings.Repeat("a.", 127) + "a:1",
		},
	} {
		for _, endpoint := range endpoints {
			if err := (Server{Endpoint: endpoint}).Validate(); (err == nil) != want {
				t.Errorf("%q: %v", endpoint, err)
			}
		}
	}
}

func TestASecretIsNeverPrinted(t *testing.T) {
	if text := fmt.Sprintf("%v %+v %#v", exchange, asExchange, exchange); strings.Contains(text, "1 1 1 1") || strings.Contains(text, "0x1, 0x1, 0x1") {
		t.Error(text)
	}
}

func TestARootKeyCannotPassToAListedKey(t *testing.T) {
	held := atVersion(1, asPartner)
	d := *held.Directory
	d.Version, d.Servers[Exchange][3].Key = 2, successor.Public
	content := d.Encode()
	held = must(held.Merge(&pb.SignedDirectory{Format: Format, Directory: content, Signatures: []*pb.Signature{exchange.Sign(content), partner.Sign(content)}}, nil))
	offer := &pb.SignedDirectory{Format: Format, Signatures: []*pb.Signature{successor.Sign(content)}, Statements: []*pb.SignedStatement{exchange.succession(successor.Public).signed}}
	if _, err := held.Merge(offer, nil); err == nil {
		t.Error("the other operator's succession was taken")
	}
	if mistaken := rotated(held); mistaken.CanSign() == nil || !proto.Equal(mistaken.Proto(), held.Proto()) {
		t.Error("the operator's own mistake was published")
	}
}

func TestUnsignedPaddingIsNotKept(t *testing.T) {
	genuine := must(atVersion(2, asExchange).Revoke([]Key{{7}})).Proto()
	padded := proto.CloneOf(genuine)
	for _, part := range []proto.Message{padded, padded.Signatures[0], padded.Statements[0], padded.Statements[0].Signature} {
		part.ProtoReflect().SetUnknown([]byte{15 << 3, 1})
	}
	if !proto.Equal(must(atVersion(1, asPartner).Merge(padded, nil)).Proto(), genuine) {
		t.Error("the padding would go to every watcher")
	}
}
