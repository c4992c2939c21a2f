package api

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/document"
	"ixward/services/registry/internal/roster"
	"ixward/services/registry/internal/store"
)

func (s *Service) SetFilterFleet(ctx context.Context, request *pb.SetFilterFleetRequest) (*pb.SetFilterFleetResponse, error) {
	fleet, err := directory.DecodeFleet(request.Fleet)
	if err != nil {
		return nil, invalid("%v", err)
	}
	var response pb.SetFilterFleetResponse
	err = s.write(ctx, func(tx *store.Tx) error {
		view, err := tx.View(ctx)
		if err != nil {
			return err
		}
		holders := s.holders(view)
		holders.AddServers(view.Servers())
		for side, hosts := range s.splitboxInUse(view) {
			holders.AddSplitbox(directory.Side(side), hosts)
		}
		if _, clashes := holders.Fit(fleet); len(clashes) > 0 {
			return status.Error(codes.AlreadyExists, document.Join(clashes).Error())
		}
		response.Listed = fleet.Equal(view.Publication.Directory.Fleet)
		return tx.PutFleet(ctx, view, fleet)
	})
	return &response, err
}

// holders is all but the hosts that the directory lists, or that is on its way there from this operator.
func (s *Service) holders(view *store.View) directory.Holders {
	holders := view.Publication.Directory.Holders()
	for key, former := range view.Former {
		holders.AddPort(directory.Port{ASN: former.ASN, Key: key})
	}
	for _, port := range view.Ports {
		holders.AddPort(port.Port)
	}
	var own directory.Pairs
	own[s.store.Operator.Side] = view.Servers()[s.store.Operator.Side]
	holders.AddServers(own)
	holders.AddSettings(s.store.Operator.Settings)
	holders.AddRoots(view.Publication.Chains)
	return holders
}

func (s *Service) GetFilterFleet(ctx context.Context, _ *pb.GetFilterFleetRequest) (*pb.GetFilterFleetResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	fleet := view.Fleet()
	return &pb.GetFilterFleetResponse{Fleet: fleet.Proto(), Listed: fleet.Equal(view.Publication.Directory.Fleet), Problem: problem(view.Agreement().Clashes.Fleet)}, nil
}

// ownFleet is none at the partner, where the exchange's word must not hold up a change.
func (s *Service) ownFleet(view *store.View) directory.Fleet {
	if s.store.Operator.Side != directory.Exchange {
		return directory.Fleet{}
	}
	return view.Fleet()
}

// spareHosts fails if a plan gives a port the address of one of this operator's hosts.
func (s *Service) spareHosts(view *store.View, plan *roster.Plan) error {
	side, holders := s.store.Operator.Side, directory.NewHolders()
	holders.AddFleet(s.ownFleet(view))
	holders.AddSplitbox(side, view.Splitbox(side))
	for _, port := range plan.PutPorts {
		if err := holders.CheckAddresses(port.Port); err != nil {
			return invalid("%v", err)
		}
	}
	return nil
}

var splitboxRoles = [...]pb.SplitboxRole{
	directory.Exchange: pb.SplitboxRole_SPLITBOX_ROLE_ENTRY,
	directory.Partner:  pb.SplitboxRole_SPLITBOX_ROLE_PROCESSOR,
}

func (s *Service) SetSplitboxHosts(ctx context.Context, request *pb.SetSplitboxHostsRequest) (*pb.SetSplitboxHostsResponse, error) {
	side := s.store.Operator.Side
	switch {
	case request.Role == splitboxRoles[side.Other()]:
		return nil, status.Errorf(codes.FailedPrecondition, "this is the %s's registry, and only the %s may list a %s: an operator with both roles could learn members' rules",
			side, side.Other(), side.Other().SplitboxRole())
	case request.Role != splitboxRoles[side] && len(request.Hosts) > 0:
		return nil, invalid("the request must say whether the hosts are entries or processors")
	}
	hosts, err := directory.DecodeSplitboxHosts(side, request.Hosts)
	if err != nil {
		return nil, invalid("%v", err)
	}
	var response pb.SetSplitboxHostsResponse
	err = s.write(ctx, func(tx *store.Tx) error {
		view, err := tx.View(ctx)
		if err != nil {
			return err
		}
		holders := s.holders(view)
		holders.AddFleet(view.Publication.Directory.Fleet)
		holders.AddFleet(s.ownFleet(view))
		holders.AddSplitbox(side.Other(), view.Publication.Directory.Splitbox[side.Other()])
		if _, clashes := holders.FitSplitbox(side, hosts); len(clashes) > 0 {
			return status.Error(codes.AlreadyExists, document.Join(clashes).Error())
		}
		response.Listed = hosts.Equal(view.Publication.Directory.Splitbox[side])
		return tx.PutSplitbox(ctx, view, hosts)
	})
	return &response, err
}

func (s *Service) GetSplitboxHosts(ctx context.Context, _ *pb.GetSplitboxHostsRequest) (*pb.GetSplitboxHostsResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	side := s.store.Operator.Side
	hosts := view.Splitbox(side)
	return &pb.GetSplitboxHostsResponse{
		Role: splitboxRoles[side], Hosts: hosts.SplitboxProto(),
		Listed: hosts.Equal(view.Publication.Directory.Splitbox[side]), Problem: problem(view.Agreement().Clashes.Splitbox[side]),
	}, nil
}

func problem(clashes []error) string {
	if len(clashes) == 0 {
		return ""
	}
	return document.Join(clashes).Error()
}

// splitboxInUse is the SplitBox hosts in the directory, with this operator's as it states them.
func (s *Service) splitboxInUse(view *store.View) directory.Splitbox {
	side, hosts := s.store.Operator.Side, view.Publication.Directory.Splitbox
	hosts[side] = view.Splitbox(side)
	return hosts
}
