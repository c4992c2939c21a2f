package server_test

import (
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
)

// fleetOf has a host at 10.0.0.0 plus each number.
func fleetOf(placement, host key, numbers ...int) *pb.SetFilterFleetRequest {
	fleet := &directorypb.FilterFleet{Placement: &directorypb.Server{Key: placement.Public[:], Endpoint: "placement.example:7444"}}
	for _, number := range numbers {
		server := &directorypb.Server{Key: host.Public[:], Endpoint: fmt.Sprintf("filter-%d.example:7443", number)}
		fleet.Hosts = append(fleet.Hosts, &directorypb.FilterHost{Server: server, Addresses: [][]byte{{10, 0, byte(number >> 8), byte(number)}}})
	}
	return &pb.SetFilterFleetRequest{Fleet: fleet}
}

func TestTheExchangeListsItsFleet(t *testing.T) {
	p, placement, host := newPair(t), newKey(), newKey()
	w, o, ctx := p.start(), p.exchange, t.Context()
	controller := pb.NewRegistryServiceClient(o.dial(issue(&o.ca, "ixward-controller")))
	var numbers []int
	for number := range directory.MaxFilterHosts + 1 {
		numbers = append(numbers, 2000-number)
	}
	refused(t, errOf(controller.SetFilterFleet(ctx, fleetOf(placement, host, numbers...))), codes.InvalidArgument, "the limit is 1024")
	fleet := fleetOf(placement, host, numbers[1:]...)
	refused(t, errOf(p.partner.SetFilterFleet(ctx, fleet)), codes.FailedPrecondition, "at the exchange's")
	equal(t, "listed", must(controller.SetFilterFleet(ctx, fleet)).Listed, false)
	w.until(func() bool { return len(w.FilterFleet.GetHosts()) == directory.MaxFilterHosts })
	equal(t, "first", w.FilterFleet.Hosts[0].Server.Endpoint, "filter-1000.example:7443")
	before := len(o.events())
	equal(t, "listed", must(controller.SetFilterFleet(ctx, fleet)).Listed, true)
	equal(t, "events", o.events()[0].Action+fmt.Sprint(len(o.events())), "directory.publish"+fmt.Sprint(before))

	p.watch(p.partner).until(func() bool { return p.partner.status().DirectoryVersion == w.Version })
	watching := openStream(ctx, p.partner.as(host))
	openStream(ctx, o.as(placement))
	refused(t, errOf(o.as(host).RecordContracts(ctx, &pb.RecordContractsRequest{})), codes.PermissionDenied, "")

	must(o.SetFilterFleet(ctx, &pb.SetFilterFleetRequest{}))
	w.until(func() bool { return w.FilterFleet == nil })
	refused(t, endOf(watching), codes.PermissionDenied, "")
	o.expectEvent("fleet.remove", "1024 hosts")
	p.each(func(o *operator) { o.awaitDisputes() })
}

func TestTheFleetAndTheRestTakeNothingFromEachOther(t *testing.T) {
	p, placement, host := newPair(t), newKey(), newKey()
	w, o, ctx := p.start(), p.exchange, t.Context()
	member := p.join(64501, "10.0.0.1")
	o.addPort(64502, "10.0.0.2")
	refused(t, errOf(o.SetFilterFleet(ctx, fleetOf(placement, host, 2))), codes.AlreadyExists, "the address of AS64502")
	refused(t, errOf(o.SetFilterFleet(ctx, fleetOf(placement, member, 3))), codes.AlreadyExists, "the key of AS64501")
	refused(t, errOf(o.SetFilterFleet(ctx, fleetOf(p.partner.root, host, 3))), codes.AlreadyExists, "the key of an operator")
	refused(t, errOf(o.SetFilterFleet(ctx, fleetOf(placement, host, 3, 3))), codes.InvalidArgument, "the endpoint of the filter host")

	must(o.SetFilterFleet(ctx, fleetOf(placement, host, 3)))
	w.until(func() bool { return w.FilterFleet != nil })
	refused(t, errOf(o.PutPort(ctx, &pb.PutPortRequest{Asn: 64502, Addresses: []string{"10.0.0.3"}})), codes.InvalidArgument, "belongs to the filter host filter-3")
	refused(t, errOf(o.as(host).Enrol(ctx, o.token("10.0.0.2"))), codes.AlreadyExists, "a filter host's")
	server := &pb.SetRouteServerRequest{Key: placement.Public[:], Endpoint: "rs.example:443"}
	refused(t, errOf(o.SetRouteServer(ctx, server)), codes.AlreadyExists, "placement has the key of")

	// The exchange's word holds up nothing at the partner, whose route server then displaces the host.
	p.partner.addPort(64503, "10.0.0.3")
	server.Key = host.Public[:]
	must(p.partner.SetRouteServer(ctx, server))
	w.until(func() bool { return len(w.FilterFleet.Hosts) == 0 })
	p.each(func(o *operator) { o.awaitDisputes("CONFLICT 0 false") })
	shown := must(o.GetFilterFleet(ctx, &pb.GetFilterFleetRequest{}))
	equal(t, "shown", []any{shown.Listed, shown.Problem},
		[]any{false, "the filter host filter-3.example:7443 has the key of the partner's route server of pair 0: each needs its own"})
}
