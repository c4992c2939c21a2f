package api

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/cosign"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/store"
)

// editServers changes this operator's route servers, and gives them with those that the directory has for it.
func (s *Service) editServers(ctx context.Context, edit func(*directory.Servers) error) (own, published directory.Servers, err error) {
	side := s.store.Operator.Side
	err = s.write(ctx, func(tx *store.Tx) error {
		view, err := tx.View(ctx)
		if err != nil {
			return err
		}
		before, after := view.Servers(), view.Servers()
		if err := edit(&after[side]); err != nil {
			return err
		}
		own, published = after[side], view.Publication.Directory.Servers[side]
		if own == (directory.Servers{}) {
			return invalid("an operator must keep at least one route server")
		}
		splitbox := s.splitboxInUse(view)
		for pair, server := range own.All() {
			switch other, clashes := after.Clash(side, pair); {
			case server == before[side][pair]:
			case clashes:
				return status.Errorf(codes.AlreadyExists, "the key or the endpoint for pair %d is that of %s: each needs its own", pair, other)
			case splitbox[directory.Exchange].Clashes(server) || splitbox[directory.Partner].Clashes(server):
				return status.Errorf(codes.AlreadyExists, "the key or the endpoint for pair %d is that of a SplitBox host: each needs its own", pair)
			case holderOf(view, server.Key) != 0 || view.Publication.Chains.Has(server.Key):
				return status.Errorf(codes.AlreadyExists, "the key for pair %d is a member's or an operator's: a route server needs its own", pair)
			}
		}
		holders := directory.NewHolders()
		holders.AddServers(directory.Pairs{directory.Exchange: own})
		if _, clashes := holders.Fit(s.ownFleet(view)); len(clashes) > 0 {
			return status.Error(codes.AlreadyExists, clashes[0].Error())
		}
		return tx.PutServers(ctx, view.Claims[side].Servers, own)
	})
	return own, published, err
}

func (s *Service) SetRouteServer(ctx context.Context, request *pb.SetRouteServerRequest) (*pb.SetRouteServerResponse, error) {
	var given directory.Servers
	if err := cosign.AddServer(&given, &pb.RouteServer{Pair: request.Pair, Key: request.Key, Endpoint: request.Endpoint}); err != nil {
		return nil, invalid("%v", err)
	}
	own, published, err := s.editServers(ctx, func(servers *directory.Servers) error {
		servers[request.Pair] = given[request.Pair]
		return nil
	})
	return &pb.SetRouteServerResponse{Listed: own[request.Pair] == published[request.Pair]}, err
}

func (s *Service) DeleteRouteServer(ctx context.Context, request *pb.DeleteRouteServerRequest) (*pb.DeleteRouteServerResponse, error) {
	_, _, err := s.editServers(ctx, func(servers *directory.Servers) error {
		if request.Pair >= directory.MaxPairs || servers[request.Pair] == (directory.Server{}) {
			return status.Errorf(codes.NotFound, "the %s has no route server for pair %d", s.store.Operator.Side, request.Pair)
		}
		servers[request.Pair] = directory.Server{}
		return nil
	})
	return &pb.DeleteRouteServerResponse{}, err
}

func (s *Service) ReplaceRouteServers(ctx context.Context, request *pb.ReplaceRouteServersRequest) (*pb.ReplaceRouteServersResponse, error) {
	var given directory.Servers
	for _, server := range request.Servers {
		if err := cosign.AddServer(&given, server); err != nil {
			return nil, invalid("%v", err)
		}
	}
	_, published, err := s.editServers(ctx, func(servers *directory.Servers) error {
		*servers = given
		return nil
	})
	var response pb.ReplaceRouteServersResponse
	for pair, server := range published.All() {
		if response.DirectoryPairs = append(response.DirectoryPairs, pair); server == given[pair] {
			response.ListedPairs = append(response.ListedPairs, pair)
		}
	}
	return &response, err
}

func describeServers(view *store.View) (described []*pb.RouteServerStatus) {
	wanted := view.Servers()
	for pair := range uint32(directory.MaxPairs) {
		for _, side := range directory.Sides {
			if server := wanted[side][pair]; server != (directory.Server{}) {
				listed := server == view.Publication.Directory.Servers[side][pair]
				described = append(described, &pb.RouteServerStatus{Operator: operators[side], Server: cosign.EncodeServer(pair, server), Listed: listed})
			}
		}
	}
	return described
}
