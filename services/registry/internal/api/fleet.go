package api

import (
	"context"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/store"
)

func (s *Service) RecordFleetStatus(
	ctx context.Context,
	request *pb.RecordFleetStatusRequest,
) (*pb.RecordFleetStatusResponse, error) {
	queries, err := s.store.Queries()
	if err != nil {
		return nil, err
	}
	return &pb.RecordFleetStatusResponse{}, store.RecordFleet(ctx, queries, request.Status)
}

func (s *Service) GetFleetStatus(ctx context.Context, _ *pb.GetFleetStatusRequest) (*pb.GetFleetStatusResponse, error) {
	queries, err := s.store.Queries()
	if err != nil {
		return nil, err
	}
	report, err := store.FleetReport(ctx, queries)
	if err != nil {
		return nil, err
	}
	counts, err := queries.CountContracts(ctx)
	return &pb.GetFleetStatusResponse{
		Status:            report.Content,
		Reported:          report.Received,
		Contracts:         uint32(counts.Lasting),
		ViolatedContracts: uint32(counts.Violated),
	}, err
}
