package api

import (
	"context"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/internal/admission"
	"ixward/services/registry/internal/store"
)

func (s *Service) SetQuota(ctx context.Context, request *pb.SetQuotaRequest) (*pb.SetQuotaResponse, error) {
	given := request.Quota
	if given == nil || given.Contracts == nil && given.Rules == nil && given.Reserve == nil {
		return nil, invalid("a quota needs at least one limit")
	}
	var response pb.SetQuotaResponse
	err := s.write(ctx, func(tx *store.Tx) error {
		view, err := tx.View(ctx)
		if err != nil {
			return err
		}
		before := view.Admission.Set(given.Asn)
		after := admission.Overlay(given, before)
		if response.Quota = after; given.Asn == 0 {
			response.Quota = admission.Overlay(after, view.Admission.Quota(0))
		} else if _, err := findMember(ctx, view, given.Asn); err != nil {
			return err
		}
		if proto.Equal(before, after) {
			return nil
		}
		return tx.SetQuota(ctx, after)
	})
	return &response, err
}

func (s *Service) DeleteQuota(ctx context.Context, request *pb.DeleteQuotaRequest) (*pb.DeleteQuotaResponse, error) {
	return &pb.DeleteQuotaResponse{}, s.write(ctx, func(tx *store.Tx) error {
		switch deleted, err := tx.DeleteQuota(ctx, request.Asn); {
		case err != nil:
			return err
		case deleted == 0 && request.Asn == 0:
			return status.Error(codes.NotFound, "the default quota has its built-in values already")
		case deleted == 0:
			return status.Errorf(codes.NotFound, "AS%d has no quota of its own", request.Asn)
		}
		tx.Audit("quota.remove", request.Asn, "")
		return nil
	})
}

func (s *Service) ListQuotas(ctx context.Context, request *pb.ListQuotasRequest) (*pb.ListQuotasResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	who := callerOf(ctx)
	quotas, next, err := page(request, view.Decided.Quotas,
		func(quota *pb.Quota) string { return fmt.Sprintf("%010d", quota.Asn) },
		func(quota *pb.Quota) bool { return quota.Asn == 0 || who.sees(quota.Asn) })
	return &pb.ListQuotasResponse{Quotas: quotas, NextPageToken: next}, err
}

func (s *Service) WatchAdmission(_ *pb.WatchAdmissionRequest, stream grpc.ServerStreamingServer[pb.WatchAdmissionResponse]) error {
	var sent *pb.WatchAdmissionResponse
	return s.follow(stream.Context(), func(view *store.View) error {
		if proto.Equal(sent, view.Decided) {
			return nil
		}
		sent = view.Decided
		return stream.Send(sent)
	})
}
