package server_test

import (
	"fmt"
	"slices"
	"testing"

	"google.golang.org/grpc/codes"

	pb "ixward/proto/go/registry/v1"
	routespb "ixward/proto/go/routes/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/store"
)

const (
	established = pb.SessionState_SESSION_STATE_ESTABLISHED
	notInIRR    = routespb.Reason_REASON_IRR_PREFIX
)

// floor is the exchange's registry with two pairs, a placement, and AS64501 and AS64502 at positions 0 and 1.
type floor struct {
	desk
	pair    pair
	servers [2]pb.RegistryServiceClient
	ports   [2]key
}

func newFloor(t *testing.T) floor {
	p, placement, second := newPair(t), newKey(), newKey()
	w := p.start()
	f := floor{desk: desk{p.exchange, p.exchange.as(placement)}, pair: p}
	f.servers = [2]pb.RegistryServiceClient{f.as(f.routeServer), f.as(second)}
	for o, server := range map[*operator]key{p.exchange: second, p.partner: newKey()} {
		must(
			o.SetRouteServer(
				t.Context(),
				&pb.SetRouteServerRequest{
					Pair:     1,
					Key:      server.Public[:],
					Endpoint: fmt.Sprintf("pair-1.%s.example:443", o.side),
				},
			),
		)
	}
	must(f.SetFilterFleet(t.Context(), fleetOf(placement, newKey())))
	for index := range f.ports {
		f.ports[index] = p.join(64501+uint32(index), fmt.Sprint("192.0.2.", 1+index))
		w.untilListed(f.ports[:index+1]...)
	}
	return f
}

func (f floor) report(pair int, ports ...*pb.PortReport) []uint32 {
	return must(f.servers[pair].RecordSessions(f.ctx(), &pb.RecordSessionsRequest{Paired: true, Ports: ports})).Wanted
}

func (f floor) refuse(pair int, position uint32, digest uint64, prefixes ...string) error {
	list := &pb.Refusals{Position: position, Digest: digest}
	for _, prefix := range prefixes {
		list.Routes = append(list.Routes, &pb.Refusal{Prefix: prefix, OriginAsn: 65001 + position, Reason: notInIRR})
	}
	return errOf(f.servers[pair].RecordRefusals(f.ctx(), &pb.RecordRefusalsRequest{Ports: []*pb.Refusals{list}}))
}

// refusedPrefixes reads every page.
func (f floor) refusedPrefixes(request *pb.ListRefusedRoutesRequest) (found []string) {
	for request.PageSize = 2; ; {
		page := must(f.ListRefusedRoutes(f.ctx(), request))
		for _, route := range page.Routes {
			found = append(found, route.Refusal.Prefix)
		}
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			return found
		}
	}
}

func TestEveryReplicaShowsWhatTheServersLastSaid(t *testing.T) {
	f, ctx := newFloor(t), t.Context()
	replica := f.replica()
	replica.start()
	list := func(request *pb.ListSessionsRequest) *pb.ListSessionsResponse {
		return must(replica.ListSessions(ctx, request))
	}
	totals := func() []uint64 {
		all := list(&pb.ListSessionsRequest{Search: "nobody"})
		return []uint64{
			uint64(all.TotalPorts),
			uint64(all.EstablishedPorts),
			uint64(all.DownPorts),
			all.Routes,
			all.Refused,
		}
	}
	equal(t, "before any report", totals(), []uint64{2, 0, 2, 0, 0})

	f.report(
		0,
		&pb.PortReport{State: established, Since: 7, Routes: 10, Refused: 1},
		&pb.PortReport{Position: 1, State: established, Routes: 5},
	)
	f.report(
		1,
		&pb.PortReport{State: established, Routes: 9},
		&pb.PortReport{Position: 1, State: pb.SessionState_SESSION_STATE_DOWN},
	)
	equal(t, "totals", totals(), []uint64{2, 1, 0, 15, 1})
	first := list(&pb.ListSessionsRequest{PageSize: 1})
	equal(t, "session", first.Ports[0].Sessions[0], &pb.Session{State: established, Since: 7, Routes: 10, Refused: 1})
	equal(
		t,
		"server",
		[]any{first.Servers[1].Endpoint, first.Servers[1].Paired, first.Servers[1].EstablishedPorts},
		[]any{"pair-1.exchange.example:443", true, 1},
	)
	for _, request := range []*pb.ListSessionsRequest{
		{PageToken: first.NextPageToken}, {Down: true}, {Search: "as64502"}, {Asn: 64502},
	} {
		found := list(request).Ports
		equal(t, request.String(), []any{len(found), found[0].Address}, []any{1, "192.0.2.2"})
	}

	f.sql("UPDATE reports SET received = now() - interval '31 seconds' WHERE name = 'sessions 0'")
	silent := list(&pb.ListSessionsRequest{}).Servers[0]
	equal(
		t,
		"a silent server",
		[]any{silent.Reporting, silent.Paired, silent.Reported > 0, totals()},
		[]any{false, false, true, []uint64{2, 0, 1, 9, 0}},
	)
	refused(
		t,
		errOf(f.as(f.pair.partner.routeServer).RecordSessions(ctx, &pb.RecordSessionsRequest{})),
		codes.PermissionDenied,
		"",
	)

	widest := make([]*pb.PortReport, directory.MaxWidth)
	for position := range widest {
		widest[position] = &pb.PortReport{Position: uint32(position), State: established, RefusalsDigest: 1}
	}
	equal(t, "wanted of the widest report", f.report(0, widest...), []uint32{0, 1})
}

func TestTheRegistryAsksForTheRefusalsThatItLacks(t *testing.T) {
	f, ctx := newFloor(t), t.Context()
	const high = 1 << 63
	ports := []*pb.PortReport{{RefusalsDigest: high}, {Position: 1, RefusalsDigest: 2}}
	own := []string{"10.0.0.0/8", "10.1.0.0/16", "2001:db8::/48"}
	for pair := range f.servers {
		equal(t, "wanted", f.report(pair, ports...), []uint32{0, 1})
		check(f.refuse(pair, 0, high, own...))
		equal(t, "wanted", f.report(pair, ports...), []uint32{1})
	}
	check(f.refuse(1, 1, 2, "0.0.0.0/0"))
	all := append(slices.Clone(own), "0.0.0.0/0")
	for search, want := range map[string][]string{
		"": all, "NETWORK": all, "10.2.3.4": {own[0], all[3]}, "2001:db8": own[2:],
		"AS64501": own, "65002": all[3:], "%": nil,
	} {
		equal(t, search, f.refusedPrefixes(&pb.ListRefusedRoutesRequest{Search: search}), want)
	}
	equal(
		t,
		"by reason",
		f.refusedPrefixes(&pb.ListRefusedRoutesRequest{Reason: routespb.Reason_REASON_BLACKHOLE}),
		nil,
	)
	equal(t, "by both", f.refusedPrefixes(&pb.ListRefusedRoutesRequest{Reason: notInIRR, Asn: 64502}), all[3:])
	refused(
		t,
		errOf(f.ListRefusedRoutes(ctx, &pb.ListRefusedRoutesRequest{PageToken: "e30x"})),
		codes.InvalidArgument,
		"page token",
	)
	refused(t, f.refuse(0, 0, 3, "nonsense"), codes.InvalidArgument, "not a prefix")
	refused(t, f.refuse(0, 0, 3, slices.Repeat(own, store.MaxRefusals)...), codes.InvalidArgument, "more than 1000")

	f.report(1, ports[0])
	equal(t, "once accepted", f.refusedPrefixes(&pb.ListRefusedRoutesRequest{}), own)
	check(f.refuse(0, 0, 3, own[0]))
	f.sql("UPDATE reports SET received = 'epoch' WHERE name = 'sessions 1'")
	equal(t, "without a silent server's", f.refusedPrefixes(&pb.ListRefusedRoutesRequest{}), own[:1])
	f.sql("TRUNCATE reports, refusal_lists, refusals")
	equal(t, "wanted after a crash", f.report(1, ports...), []uint32{0, 1})
}

func TestStaffSeeTheFleetWhilePlacementReports(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	status := func() *pb.GetFleetStatusResponse { return must(d.GetFleetStatus(ctx, &pb.GetFleetStatusRequest{})) }
	equal(t, "at first", status(), &pb.GetFleetStatusResponse{})
	for _, fleet := range []*pb.FleetStatus{
		{}, {Missing: 1, Instances: []*pb.FilterInstance{{Endpoint: "filter.example:7443"}}},
	} {
		must(d.placement.RecordFleetStatus(ctx, &pb.RecordFleetStatusRequest{Status: fleet}))
		equal(t, "status", status().Status, fleet)
	}
	cheated := record(1, 1, "198.51.100.0/24")
	cheated.Violated, cheated.Simulated = 1, true
	d.record(cheated, record(2, 1, "203.0.113.0/24"))
	cheated.Revision, cheated.Simulated = 2, false
	d.record(cheated)
	equal(t, "simulated", []bool{d.contract(1).Record.Simulated, d.contract(2).Record.Simulated}, []bool{true, false})
	for search, want := range map[string][]uint64{
		"AS64502": {2}, "198.51.100.7": {1}, "0.113": {2}, "192.0.2.": {2, 1}, "_": nil,
	} {
		equal(t, search, d.numbers(d.operator, &pb.ListContractsRequest{Search: search}), want)
	}
	d.sql("UPDATE reports SET received = now() - interval '31 seconds'")
	silent := status()
	equal(
		t,
		"silent",
		[]any{silent.Status == nil, silent.Reported > 0, silent.Contracts, silent.ViolatedContracts},
		[]any{true, true, 2, 1},
	)
}
