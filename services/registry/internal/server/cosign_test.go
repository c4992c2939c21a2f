package server_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/proto"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/cosign"
)

func TestAPortIsListedOnceBothOperatorsEnrolItAlike(t *testing.T) {
	p := newPair(t)
	w := p.start()
	slow, split, other := newKey(), newKey(), newKey()
	p.each(func(o *operator) {
		o.addPort(64501, "192.0.2.1")
		o.addPort(64502, "192.0.2.2")
	})
	p.exchange.enrol("192.0.2.1", slow)
	p.exchange.enrol("192.0.2.2", split)
	p.partner.enrol("192.0.2.2", other)
	prompt := p.join(64503, "192.0.2.3")
	w.untilListed(prompt)
	p.each(func(o *operator) { o.awaitDisputes("UNCONFIRMED 64501 false", "PORT 64502 false") })
	own := must(p.exchange.as(slow).GetEnrolment(t.Context(), &pb.GetEnrolmentRequest{})).Port
	equal(t, "state", own.State, pb.PortState_PORT_STATE_PENDING)
	equal(t, "detail", own.Detail, "the key is enrolled with the exchange only")

	p.partner.enrol("192.0.2.1", slow)
	w.untilListed(prompt, slow)
	p.watch(p.partner).untilListed(prompt, slow)
	equal(t, "state", p.partner.port("192.0.2.1").State, pb.PortState_PORT_STATE_LISTED)
	equal(t, "name", w.Members[1].Name, "Network 64501")
	status := p.partner.status()
	equal(t, "status", []any{status.Peer.Ok, status.EnrolledPorts, status.ListedPorts, status.Disputes}, []any{true, 3, 2, 1})
}

func TestAChangeIsHeldUntilBothMakeIt(t *testing.T) {
	p := newPair(t)
	w := p.start()
	first := p.join(64501, "192.0.2.1")
	w.untilListed(first)
	renumber := &pb.PutPortRequest{Asn: 64501, Addresses: []string{"2001:DB8::9", "192.0.2.9"}, Macs: []string{"00-00-5E-00-53-01"}, Replaces: "192.0.2.1"}
	equal(t, "state", must(p.exchange.PutPort(t.Context(), renumber)).Port.State, pb.PortState_PORT_STATE_HELD)
	must(p.exchange.PutMember(t.Context(), &pb.PutMemberRequest{Asn: 64501, Name: "Renamed"}))
	second := p.join(64502, "192.0.2.2")
	w.untilListed(first, second)
	equal(t, "held addresses", w.Members[0].Addresses, [][]byte{{192, 0, 2, 1}})
	p.partner.awaitDisputes("PORT 64501 true")

	must(p.partner.PutPort(t.Context(), renumber))
	w.until(func() bool { return len(w.Members[0].Addresses) == 2 })
	equal(t, "member", []any{w.Members[0].Position, w.Members[0].Name, w.Members[0].Macs}, []any{0, "Network 64501", [][]byte{{0, 0, 0x5e, 0, 0x53, 1}}})
	p.partner.awaitDisputes("NAME 64501 true")
}

func TestEitherOperatorRemovesAPortAndItsReturnNeedsBoth(t *testing.T) {
	p := newPair(t)
	w := p.start()
	first, second := p.join(64501, "192.0.2.1"), p.join(64502, "192.0.2.2")
	w.untilListed(first, second)
	stream := openStream(p.partner.ctx(), p.partner.as(second))
	must(p.exchange.DeletePort(t.Context(), &pb.DeletePortRequest{Address: "192.0.2.1"}))
	must(p.partner.DeleteMember(t.Context(), &pb.DeleteMemberRequest{Asn: 64502}))
	w.untilListed()
	refused(t, endOf(stream), codes.PermissionDenied, "removed")

	p.exchange.addPort(64501, "192.0.2.1")
	p.exchange.enrol("192.0.2.1", first)
	p.exchange.awaitDisputes("CONFLICT 64501 false", "UNCONFIRMED 64502 false")
	p.partner.enrol("192.0.2.1", first)
	w.untilListed(first)
	equal(t, "position", w.Members[0].Position, 2)
}

func TestARotatedKeyKeepsItsPosition(t *testing.T) {
	p := newPair(t)
	w := p.start()
	old, next := p.join(64501, "192.0.2.1"), newKey()
	w.untilListed(old)
	ctx, client := p.exchange.ctx(), p.exchange.as(old)
	stream := openStream(ctx, client)
	refused(t, errOf(client.RotateKey(ctx, newKey().rotationTo(next))), codes.InvalidArgument, "proof")
	for range 2 {
		equal(t, "state", must(client.RotateKey(ctx, old.rotationTo(next))).Port.State, pb.PortState_PORT_STATE_HELD)
	}
	refused(t, endOf(stream), codes.PermissionDenied, "replaced")
	refused(t, errOf(client.RotateKey(ctx, old.rotationTo(newKey()))), codes.PermissionDenied, "already replaced")
	p.partner.awaitDisputes("PORT 64501 true")

	must(p.partner.as(old).RotateKey(ctx, old.rotationTo(next)))
	w.untilListed(next)
	equal(t, "width", w.Width, 1)
}

func TestARevocationNeedsNoOtherOperator(t *testing.T) {
	p := newPair(t)
	w := p.start()
	stolen := p.join(64501, "192.0.2.1")
	w.untilListed(stolen)
	p.watch(p.partner).untilListed(stolen)
	stream := openStream(p.partner.ctx(), p.partner.as(stolen))
	p.exchange.stop()

	p.partner.revoke(stolen)
	refused(t, endOf(stream), codes.PermissionDenied, "revoked")
	w.moveTo(p.partner)
	w.until(func() bool { return w.revoked[string(stolen.Public[:])] })
	equal(t, "members before the exchange returns", len(w.Members), 1)
	refused(t, errOf(p.partner.as(stolen).Enrol(t.Context(), p.partner.token("192.0.2.1"))), codes.FailedPrecondition, "revoked")

	p.exchange.start()
	w.untilListed()
	refused(t, errOf(p.exchange.as(stolen).RotateKey(t.Context(), stolen.rotationTo(newKey()))), codes.PermissionDenied, "revoked")
	equal(t, "state", p.exchange.port("192.0.2.1").State, pb.PortState_PORT_STATE_REVOKED)
	fresh := p.join(64501, "192.0.2.1")
	w.untilListed(fresh)
}

func bgpq4(prefixes ...string) []byte {
	return []byte(`{"NN": [{"prefix": "` + strings.Join(prefixes, `", "exact": true}, {"prefix": "`) + `", "exact": true}]}`)
}

func (w *watcher) untilAuthorised(want string) {
	w.t.Helper()
	w.until(func() bool {
		got := ""
		for _, each := range w.Authorisations {
			got += fmt.Sprint(each.Origins)
			for _, r := range each.Prefixes {
				address, _ := netip.AddrFromSlice(r.Address)
				got += fmt.Sprintf(" %s/%d-%d", address, r.MinLength, r.MaxLength)
			}
		}
		w.t.Log(got)
		return got == want
	})
}

func TestPrefixesAreThoseThatBothAuthorise(t *testing.T) {
	p := newPair(t)
	w := p.start()
	p.join(64501, "192.0.2.1")
	ctx := t.Context()
	both := &pb.ImportIrrRequest{Asn: 64501, Files: [][]byte{bgpq4("198.51.100.0/24", "203.0.113.0/24"), bgpq4("2001:db8::/32"), []byte(`{"NN": [64510]}`)}, DryRun: true}
	for _, added := range []uint32{4, 4, 0} {
		equal(t, "added", must(p.exchange.ImportIrr(ctx, both)).Added, added)
		both.DryRun = false
	}
	must(p.partner.ImportIrr(ctx, &pb.ImportIrrRequest{Asn: 64501, Files: [][]byte{bgpq4("198.51.100.0/24", "2001:db8::/32")}}))
	w.untilAuthorised("[64501] 198.51.100.0/24-24 2001:db8::/32-32")
	p.partner.awaitDisputes("PREFIXES 64501 false")
	var listed []string
	for token := ""; len(listed) == 0 || token != ""; {
		page := must(p.exchange.ListPrefixes(ctx, &pb.ListPrefixesRequest{Asn: 64501, PageSize: 1, PageToken: token}))
		listed, token = append(listed, fmt.Sprint(page.Prefixes[0].Prefix, " ", page.Prefixes[0].Agreed)), page.NextPageToken
	}
	equal(t, "own prefixes", listed, []string{"198.51.100.0/24 true", "203.0.113.0/24 false", "2001:db8::/32 true"})

	roas := "ASN,IP Prefix,Max Length\nAS64501,10.1.0.0/16,24\nAS64510,10.2.0.0/16,16\nAS64999,10.3.0.0/16,16\n"
	must(p.partner.ImportIrr(ctx, both))
	p.each(func(o *operator) { must(o.ImportRoas(ctx, &pb.ImportRoasRequest{File: []byte(roas)})) })
	w.untilAuthorised("[64501 64510] 10.1.0.0/16-24 10.2.0.0/16-16 198.51.100.0/24-24 203.0.113.0/24-24 2001:db8::/32-32")
	p.partner.awaitDisputes()

	narrower := must(p.partner.ImportRoas(ctx, &pb.ImportRoasRequest{File: []byte("ASN,IP Prefix,Max Length\nAS64501,10.1.0.0/16,20\n")}))
	equal(t, "difference", []uint32{narrower.Added, narrower.Removed}, []uint32{1, 3})
	w.untilAuthorised("[64501 64510] 10.1.0.0/16-20 198.51.100.0/24-24 203.0.113.0/24-24 2001:db8::/32-32")
}

// signedBy is a directory that has been changed, and signed with some root keys.
func signedBy(from *directorypb.Directory, change func(*directorypb.Directory), keys ...key) *directorypb.SignedDirectory {
	changed := proto.CloneOf(from)
	change(changed)
	signed := &directorypb.SignedDirectory{Format: 1, Directory: must(proto.Marshal(changed))}
	for _, k := range keys {
		signed.Signatures = append(signed.Signatures, k.Sign(signed.Directory))
	}
	return signed
}

func TestAnAgeingDirectoryIsRenewed(t *testing.T) {
	p := newPair(t)
	w := p.start()
	aged := signedBy(w.Directory, func(d *directorypb.Directory) {
		d.Version, d.Expires = 10, d.Expires-uint64(cosign.Renewal.Seconds())
	}, p.exchange.root, p.partner.root)
	must(p.partner.OfferDirectory(t.Context(), &pb.OfferDirectoryRequest{Directory: aged}))
	w.until(func() bool { return w.Version == 11 })
	if left := time.Until(time.Unix(int64(w.Expires), 0)); left < cosign.Lifetime-time.Hour {
		t.Errorf("the renewed directory lasts only %v", left)
	}
}

func TestMisconfiguredOperatorsSayWhatIsWrong(t *testing.T) {
	p := newPair(t)
	sound := p.exchange.config
	for words, spoil := range map[string]func(){
		"peering-lans is [192.0.2.0/24]":       func() { p.exchange.config.PeeringLANs = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")} },
		"route-server-asn is 64497":            func() { p.exchange.config.RouteServerASN++ },
		"the partner does not sign with":       func() { p.exchange.config.Peer.RootKey = newKey().Public },
		"for the exchange's root key":          func() { p.exchange.config.RootKey = p.exchange.path("other.key") },
		"signed by unknown authority":          func() { p.exchange.config.Peer.CA = p.exchange.path("ca.crt") },
		"the database is the partner's, and t": func() { p.exchange.config.DatabaseURL = p.partner.config.DatabaseURL },
	} {
		writeKey(p.exchange.path("other.key"), newKey().secret)
		p.exchange.config = sound
		spoil()
		p.exchange.launch()
		eventually(t, words, func() bool {
			status := p.exchange.status()
			return !status.Peer.Ok && strings.Contains(status.Peer.Error+status.Database.Error, words)
		})
		p.exchange.stop()
	}
}
