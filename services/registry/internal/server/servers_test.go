package server_test

import (
	"bytes"
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"

	pb "ixward/proto/go/registry/v1"
)

func (o *operator) serverFor(pair uint32) *pb.RouteServer {
	return &pb.RouteServer{Pair: pair, Key: newKey().Public.Bytes(), Endpoint: fmt.Sprintf("rs%d.%s.example:443", pair, o.side)}
}

func TestEachOperatorListsItsOwnRouteServer(t *testing.T) {
	p := newPair(t)
	w, o, ctx := p.start(), p.partner, t.Context()
	moved := &pb.SetRouteServerRequest{Key: newKey().Public.Bytes(), Endpoint: "RS.exchange.example:443"}
	refused(t, errOf(o.SetRouteServer(ctx, moved)), codes.AlreadyExists, "the exchange's route server of pair 0")
	moved.Endpoint = "192.0.2.300:443"
	refused(t, errOf(o.SetRouteServer(ctx, moved)), codes.InvalidArgument, "host and port")
	moved.Endpoint, moved.Pair = "[2001:db8::1]:7179", 16
	refused(t, errOf(o.SetRouteServer(ctx, moved)), codes.InvalidArgument, "from 0 to 15")
	moved.Pair = 0
	equal(t, "listed", must(o.SetRouteServer(ctx, moved)).Listed, false)
	w.until(func() bool { return bytes.Equal(w.ServerB.Key, moved.Key) })
	eventually(t, "the partner has it too", func() bool { return must(o.SetRouteServer(ctx, moved)).Listed })
	before := len(o.events())
	equal(t, "listed", must(o.SetRouteServer(ctx, moved)).Listed, true)
	equal(t, "events", len(o.events()), before)
}

func TestAPairNeedsBothOperatorsAndEndsWithEither(t *testing.T) {
	p := newPair(t)
	w, ctx := p.start(), t.Context()
	controller := pb.NewRegistryServiceClient(p.partner.dial(issue(&p.partner.ca, "ixward-controller")))
	replace := func(servers ...*pb.RouteServer) (*pb.ReplaceRouteServersResponse, error) {
		return controller.ReplaceRouteServers(ctx, &pb.ReplaceRouteServersRequest{Servers: servers})
	}
	first := &pb.RouteServer{Key: p.partner.routeServer.Public[:], Endpoint: "rs.partner.example:443"}
	second, own := p.partner.serverFor(5), p.exchange.serverFor(5)
	refused(t, errOf(replace()), codes.InvalidArgument, "at least one")
	refused(t, errOf(replace(second, p.partner.serverFor(5))), codes.InvalidArgument, "listed twice")
	refused(t, errOf(replace(first, &pb.RouteServer{Pair: 1, Key: first.Key, Endpoint: "other.example:1"})), codes.AlreadyExists, "its own")
	refused(t, errOf(replace(first, &pb.RouteServer{Pair: 1, Key: p.exchange.routeServer.Public[:], Endpoint: "other.example:1"})), codes.AlreadyExists, "the exchange's")

	answer := must(replace(first, second))
	equal(t, "pairs", [][]uint32{answer.ListedPairs, answer.DirectoryPairs}, [][]uint32{{0}, {0}})
	p.exchange.awaitDisputes("UNCONFIRMED 0 false")
	must(p.exchange.SetRouteServer(ctx, &pb.SetRouteServerRequest{Pair: 5, Key: own.Key, Endpoint: own.Endpoint}))
	w.until(func() bool { return len(w.Pairs) == 1 })
	equal(t, "pair", []any{w.Pairs[0].Id, w.Pairs[0].ServerA.Key, w.Pairs[0].ServerB.Key}, []any{5, own.Key, second.Key})
	eventually(t, "the partner has it too", func() bool { return len(must(replace(first, second)).ListedPairs) == 2 })

	must(p.exchange.DeleteRouteServer(ctx, &pb.DeleteRouteServerRequest{Pair: 0}))
	refused(t, endOf(w.stream), codes.PermissionDenied, "")
	w.stream = must(p.exchange.WatchDirectory(ctx, &pb.WatchDirectoryRequest{Protocol: 1}))
	w.until(func() bool { return w.ServerA == nil && w.ServerB == nil && len(w.Pairs) == 1 })
	refused(t, errOf(p.exchange.DeleteRouteServer(ctx, &pb.DeleteRouteServerRequest{Pair: 0})), codes.NotFound, "pair 0")
	refused(t, errOf(p.exchange.DeleteRouteServer(ctx, &pb.DeleteRouteServerRequest{Pair: 5})), codes.InvalidArgument, "at least one")
	var listed []string
	for _, each := range p.exchange.status().RouteServers {
		listed = append(listed, fmt.Sprint(each.Server.Pair, each.Operator, each.Listed))
	}
	equal(t, "status", listed, []string{"0 OPERATOR_PARTNER false", "5 OPERATOR_EXCHANGE true", "5 OPERATOR_PARTNER true"})
	p.exchange.expectEvent("server.remove", "pair 0: rs.exchange.example:443")
}
