package api

import (
	"context"
	"net/netip"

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
		if _, clashes := s.holders(view).Fit(fleet); len(clashes) > 0 {
			return status.Error(codes.AlreadyExists, document.Join(clashes).Error())
		}
		response.Listed = fleet.Equal(view.Publication.Directory.Fleet)
		return tx.PutFleet(ctx, view, fleet)
	})
	return &response, err
}

// holders is all that the directory lists, and all that is on its way there from this operator.
func (s *Service) holders(view *store.View) directory.Holders {
	holders := view.Publication.Directory.Holders()
	for key, former := range view.Former {
		holders.AddPort(directory.Port{ASN: former.ASN, Key: key})
	}
	for _, port := range view.Ports {
		holders.AddPort(port.Port)
	}
	holders.AddServers(view.Servers())
	holders.AddSettings(s.store.Operator.Settings)
	holders.AddRoots(view.Publication.Chains)
	return holders
}

func (s *Service) GetFilterFleet(ctx context.Context, _ *pb.GetFilterFleetRequest) (*pb.GetFilterFleetResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	response := &pb.GetFilterFleetResponse{Fleet: view.Fleet().Proto(), Listed: view.Fleet().Equal(view.Publication.Directory.Fleet)}
	if clashes := view.Agreement().FleetClashes; len(clashes) > 0 {
		response.Problem = document.Join(clashes).Error()
	}
	return response, nil
}

// ownFleet is none at the partner, where the exchange's word must not hold up a change.
func (s *Service) ownFleet(view *store.View) directory.Fleet {
	if s.store.Operator.Side != directory.Exchange {
		return directory.Fleet{}
	}
	return view.Fleet()
}

// spareFleet fails if a plan gives a port the address of a filter host.
func spareFleet(fleet directory.Fleet, plan *roster.Plan) error {
	hosts := map[netip.Addr]string{}
	for _, host := range fleet.Hosts {
		for _, address := range host.Addresses {
			hosts[address] = host.Endpoint
		}
	}
	for _, port := range plan.PutPorts {
		for _, address := range port.Addresses {
			if host, taken := hosts[address]; taken {
				return invalid("%s: %s belongs to the filter host %s, which must be changed or removed first", port, address, host)
			}
		}
	}
	return nil
}
