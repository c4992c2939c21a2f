package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/ixf"
	"ixward/services/registry/internal/roster"
	"ixward/services/registry/internal/store"
)

// change plans against the registry as it is under the lock, and applies the plan unless it is a dry run.
func (s *Service) change(ctx context.Context, dryRun bool, fill func(*store.View, *roster.Plan) error) (plan *roster.Plan, err error) {
	err = s.try(ctx, dryRun, func(tx *store.Tx) error {
		view, err := tx.View(ctx)
		if err != nil {
			return err
		}
		plan = view.Plan()
		if err := fill(view, plan); err != nil {
			return err
		}
		if err := plan.Finish(); err != nil {
			return invalid("%v", err)
		}
		if err := s.spareHosts(view, plan); err != nil {
			return err
		}
		if err := dismissAdmins(ctx, tx, view, plan.RemovedMembers); err != nil {
			return err
		}
		return tx.Apply(ctx, view, plan)
	})
	return plan, err
}

func findMember(ctx context.Context, view *store.View, asn uint32) (*roster.Member, error) {
	if err := within(ctx, asn); err != nil {
		return nil, err
	}
	if member := view.Member(asn); member != nil {
		return member, nil
	}
	return nil, status.Errorf(codes.NotFound, "AS%d is not a member", asn)
}

func describeMember(view *store.View, member *roster.Member) *pb.Member {
	limits := member.Limits()
	described := &pb.Member{Asn: member.ASN, Name: member.Name, Gateway: member.Gateway, MaxPrefixesIpv4: limits[0], MaxPrefixesIpv6: limits[1]}
	for _, port := range member.Ports {
		described.Ports = append(described.Ports, explainPort(view, port))
	}
	return described
}

func (s *Service) PutMember(ctx context.Context, request *pb.PutMemberRequest) (*pb.PutMemberResponse, error) {
	_, err := s.change(ctx, false, func(_ *store.View, plan *roster.Plan) error {
		plan.PutMember(request.Asn, func(member *roster.Member) { member.Name = strings.TrimSpace(request.Name) })
		return nil
	})
	if err != nil {
		return nil, err
	}
	found, err := s.GetMember(ctx, &pb.GetMemberRequest{Asn: request.Asn})
	return &pb.PutMemberResponse{Member: found.GetMember()}, err
}

func (s *Service) UpdateMember(ctx context.Context, request *pb.UpdateMemberRequest) (*pb.UpdateMemberResponse, error) {
	if request.GetGateway() && request.Asn == s.store.Operator.Settings.RouteServerASN {
		return nil, invalid("AS%d is the route server's: a gateway needs an AS number of its own", request.Asn)
	}
	_, err := s.change(ctx, false, func(view *store.View, plan *roster.Plan) error {
		if _, err := findMember(ctx, view, request.Asn); err != nil {
			return err
		}
		plan.PutMember(request.Asn, func(member *roster.Member) {
			member.Gateway = *cmp.Or(request.Gateway, &member.Gateway)
			for family, limit := range []*uint32{request.MaxPrefixesIpv4, request.MaxPrefixesIpv6} {
				member.StaffLimits[family] = *cmp.Or(limit, &member.StaffLimits[family])
			}
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	found, err := s.GetMember(ctx, &pb.GetMemberRequest{Asn: request.Asn})
	return &pb.UpdateMemberResponse{Member: found.GetMember()}, err
}

func (s *Service) GetMember(ctx context.Context, request *pb.GetMemberRequest) (*pb.GetMemberResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	member, err := findMember(ctx, view, request.Asn)
	if err != nil {
		return nil, err
	}
	return &pb.GetMemberResponse{Member: describeMember(view, member)}, nil
}

func (s *Service) ListMembers(ctx context.Context, request *pb.ListMembersRequest) (*pb.ListMembersResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	search, err := parseSearch(request.Search)
	if err != nil {
		return nil, err
	}
	who := callerOf(ctx)
	found := slices.DeleteFunc(slices.Clone(view.Members), func(member *roster.Member) bool { return !who.sees(member.ASN) || !search.findsMember(member) })
	members, next, err := page(request, found, func(member *roster.Member) string { return fmt.Sprintf("%010d", member.ASN) }, everything)
	response := &pb.ListMembersResponse{NextPageToken: next, Total: uint32(len(found))}
	for _, member := range members {
		response.Members = append(response.Members, describeMember(view, member))
	}
	return response, err
}

func (s *Service) DeleteMember(ctx context.Context, request *pb.DeleteMemberRequest) (*pb.DeleteMemberResponse, error) {
	_, err := s.change(ctx, false, func(view *store.View, plan *roster.Plan) error {
		member, err := findMember(ctx, view, request.Asn)
		if err == nil {
			plan.RemoveMember(member)
		}
		return err
	})
	return &pb.DeleteMemberResponse{}, err
}

func (s *Service) ImportMembers(ctx context.Context, request *pb.ImportMembersRequest) (*pb.ImportMembersResponse, error) {
	export, err := ixf.Parse(request.File, ixf.Selection{IXP: request.Ixp, VLAN: request.Vlan})
	if err != nil {
		return nil, invalid("%v", err)
	}
	if len(export.Members) == 0 && request.RemoveAbsent {
		return nil, invalid("the file has no members with ports, and would remove every member")
	}
	plan, err := s.change(ctx, request.DryRun, func(_ *store.View, plan *roster.Plan) error {
		plan.Import(export, request.RemoveAbsent)
		return nil
	})
	if err != nil {
		return nil, err
	}
	response := &pb.ImportMembersResponse{Changes: plan.Changes, Warnings: plan.Warnings, Members: uint32(len(export.Members))}
	for _, member := range export.Members {
		response.Ports += uint32(len(member.Ports))
	}
	return response, nil
}
