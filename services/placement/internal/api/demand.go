package api

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/placement/v1"
)

// GetDemand tells whatever scales the fleet what the last round found.
func (s *Service) GetDemand(context.Context, *pb.GetDemandRequest) (*pb.GetDemandResponse, error) {
	r := s.current()
	if r.Serial == 0 {
		return nil, status.Error(codes.Unavailable, "placement has not yet heard the instances")
	}
	response := &pb.GetDemandResponse{Missing: uint32(r.Demand.More)}
	for id, grants := range r.Grants {
		response.Instances = append(response.Instances, &pb.InstanceLoad{
			Endpoint: r.filters[id].Endpoint, Slices: uint32(len(grants)), Pinned: uint32(r.Pinned[id]), Spare: slices.Contains(r.Demand.Spare, id),
			Draining: slices.Contains(r.Draining, id), Drained: slices.Contains(r.Drained, id), Overloaded: slices.Contains(r.Overloaded, id),
		})
	}
	slices.SortFunc(response.Instances, func(a, b *pb.InstanceLoad) int { return cmp.Compare(a.Endpoint, b.Endpoint) })
	return response, nil
}
