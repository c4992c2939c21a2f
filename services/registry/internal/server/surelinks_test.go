package server_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
)

// endpointsOf takes each as in "fabric=192.0.2.1:4500".
func endpointsOf(texts ...string) *pb.SetSurelinkEndpointsRequest {
	var request pb.SetSurelinkEndpointsRequest
	for _, text := range texts {
		network, rest, _ := strings.Cut(text, "=")
		address := netip.MustParseAddrPort(rest)
		request.Endpoints = append(request.Endpoints, &directorypb.SurelinkEndpoint{Network: network, Address: address.Addr().AsSlice(), Port: uint32(address.Port())})
	}
	return &request
}

func TestAPortListsItsEndpointsWithBothOperators(t *testing.T) {
	p := newPair(t)
	w, ctx := p.start(), t.Context()
	member := p.join(64501, "192.0.2.1")
	w.untilListed(member)
	stated := endpointsOf("transit=[2001:db8:1::1]:4500", "transit=198.51.100.1:4500", "fabric=192.0.2.1:4500")
	inOrder := slices.Clone(stated.Endpoints)
	slices.Reverse(inOrder)

	equal(t, "listed", must(p.exchange.as(member).SetSurelinkEndpoints(ctx, stated)).Listed, false)
	p.each(func(o *operator) { o.awaitDisputes("SURELINK 64501 false") })
	neighbour := p.join(64502, "192.0.2.2")
	w.untilListed(member, neighbour)
	port := p.exchange.port("192.0.2.1")
	equal(t, "port", []any{port.State, port.SurelinkEndpoints, len(port.ListedSurelinkEndpoints)}, []any{pb.PortState_PORT_STATE_LISTED, inOrder, 0})

	must(p.partner.as(member).SetSurelinkEndpoints(ctx, stated))
	w.until(func() bool { return len(w.Members[0].SurelinkEndpoints) > 0 })
	equal(t, "in the directory", w.Members[0].SurelinkEndpoints, inOrder)
	equal(t, "listed", must(p.exchange.as(member).SetSurelinkEndpoints(ctx, stated)).Listed, true)
	p.partner.expectEvent("surelink.endpoints", "192.0.2.1: [] -> [fabric=192.0.2.1:4500 transit=198.51.100.1:4500 transit=[2001:db8:1::1]:4500]")

	// They are the port's, so they outlast its key and a change by staff.
	next := newKey()
	p.each(func(o *operator) {
		must(o.as(member).RotateKey(ctx, member.rotationTo(next)))
		must(o.PutPort(ctx, &pb.PutPortRequest{Asn: 64501, Addresses: []string{"192.0.2.1", "2001:db8::1"}}))
		refused(t, errOf(o.as(member).SetSurelinkEndpoints(ctx, endpointsOf())), codes.PermissionDenied, "replaced")
	})
	w.until(func() bool { return len(w.Members[0].Addresses) == 2 })
	equal(t, "with the next key", w.Members[0].SurelinkEndpoints, inOrder)

	must(p.partner.as(next).SetSurelinkEndpoints(ctx, endpointsOf()))
	p.each(func(o *operator) { o.awaitDisputes("SURELINK 64501 true") })
	equal(t, "held", p.partner.port("192.0.2.1").ListedSurelinkEndpoints, inOrder)
	must(p.exchange.as(next).SetSurelinkEndpoints(ctx, endpointsOf()))
	w.until(func() bool { return len(w.Members[0].SurelinkEndpoints) == 0 })
}

func TestEndpointsAreCheckedAndRationed(t *testing.T) {
	o, ctx, member, neighbour := newPair(t).partner, t.Context(), newKey(), newKey()
	o.stop()
	o.config.PeeringLANs = []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
	o.start()
	o.addPort(64501, "192.0.2.1")
	o.addPort(64502, "192.0.2.2")
	o.enrol("192.0.2.1", member)
	o.enrol("192.0.2.2", neighbour)
	client := o.as(member)
	set := func(texts ...string) error { return errOf(client.SetSurelinkEndpoints(ctx, endpointsOf(texts...))) }
	for _, address := range []string{"0.0.0.0", "127.0.0.1", "169.254.1.1", "224.0.0.1", "255.255.255.255", "[::]", "[::1]", "[::ffff:192.0.2.2]", "[fe80::1]", "[ff02::1]"} {
		refused(t, set("a="+address+":4500"), codes.InvalidArgument, "a unicast address")
	}
	for _, network := range []string{"", "Fabric", "a b", "a\n", strings.Repeat("a", 17)} {
		refused(t, set(network+"=192.0.2.1:4500"), codes.InvalidArgument, "its network must be")
	}
	refused(t, set("via-1=192.0.2.1:1"), codes.InvalidArgument, "relayed path")
	refused(t, set("a=192.0.2.1:0"), codes.InvalidArgument, "its port")
	refused(t, set("a=192.0.2.1:1", "a=192.0.2.1:2"), codes.InvalidArgument, "one network and family")
	refused(t, set("a=192.0.2.1:1", "b=192.0.2.1:1"), codes.InvalidArgument, "one address and port")
	refused(t, set(slices.Repeat([]string{"a=192.0.2.1:1"}, 9)...), codes.InvalidArgument, "the limit is 8")
	refused(t, set("a=192.0.2.2:4500"), codes.AlreadyExists, "the address of AS64502")
	refused(t, set("a=192.0.2.3:4500"), codes.AlreadyExists, "on the peering LAN")

	for change := range 20 {
		check(set(fmt.Sprint("a=192.0.2.1:", 1+change)))
	}
	before := len(o.events())
	refused(t, set(), codes.ResourceExhausted, "20 times a day")
	check(set("a=192.0.2.1:20"))
	equal(t, "unchanged", []any{len(o.events()), o.port("192.0.2.1").SurelinkEndpoints[0].Port}, []any{before, 20})
	must(o.as(neighbour).SetSurelinkEndpoints(ctx, endpointsOf("a=192.0.2.2:1")))
	o.sql("UPDATE ports SET surelink_changes[1] = now() - interval '25 hours'")
	check(set())
	refused(t, set("a=192.0.2.1:1"), codes.ResourceExhausted, "20 times a day")
}
