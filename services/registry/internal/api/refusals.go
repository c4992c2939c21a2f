package api

import (
	"context"
	"encoding/json"
	"net/netip"

	pb "ixward/proto/go/registry/v1"
	routespb "ixward/proto/go/routes/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/store"
	"ixward/services/registry/internal/store/db"
)

func (s *Service) RecordRefusals(
	ctx context.Context,
	request *pb.RecordRefusalsRequest,
) (*pb.RecordRefusalsResponse, error) {
	listed, pair, err := s.ownPair(ctx)
	if err != nil {
		return nil, err
	}
	return &pb.RecordRefusalsResponse{}, s.store.RecordRefusals(ctx, listed, pair, request.Ports)
}

func (s *Service) ListRefusedRoutes(
	ctx context.Context,
	request *pb.ListRefusedRoutesRequest,
) (*pb.ListRefusedRoutesResponse, error) {
	view, queries, err := s.viewAndQueries(ctx)
	if err != nil {
		return nil, err
	}
	listed := view.Publication.Directory
	query, err := refusalsQuery(ctx, request, listed)
	if err != nil {
		return nil, err
	}
	reports, err := store.SessionReports(ctx, queries, listed.Pairs())
	if err != nil {
		return nil, err
	}
	for index, pair := range listed.Pairs() {
		if reports[index].Content != nil {
			query.Pairs = append(query.Pairs, int32(pair))
		}
	}
	rows, err := queries.ListRefusals(ctx, query)
	if err != nil {
		return nil, err
	}
	var response pb.ListRefusedRoutesResponse
	if size := pageSize(request); len(rows) > size {
		last, err := json.Marshal(rows[size-1])
		if err != nil {
			return nil, err
		}
		rows, response.NextPageToken = rows[:size], pageToken(string(last))
	}
	for _, row := range rows {
		if member, isListed := listed.MemberAt(uint32(row.Position)); isListed && member.ASN == row.ASN {
			response.Routes = append(response.Routes, &pb.RefusedRoute{
				Asn: row.ASN, Name: member.Name, Address: member.Addresses[0].String(),
				Refusal: &pb.Refusal{
					Prefix: row.Prefix.String(), OriginAsn: row.OriginASN, RelayedAsn: row.RelayedASN,
					Reason: routespb.Reason(row.Reason), Kind: routespb.RouteKind(row.Kind),
				},
			})
		}
	}
	return &response, nil
}

func refusalsQuery(
	ctx context.Context,
	request *pb.ListRefusedRoutesRequest,
	listed *directory.Directory,
) (query db.ListRefusalsParams, err error) {
	scope, err := scopeOf(ctx, request)
	if err != nil {
		return query, err
	}
	last := db.ListRefusalsRow{Prefix: netip.PrefixFrom(netip.IPv4Unspecified(), 0)}
	if token, err := lastSeen(request); err != nil || token != "" && json.Unmarshal([]byte(token), &last) != nil ||
		!last.Prefix.IsValid() {
		return query, errPageToken
	}
	query = db.ListRefusalsParams{
		Everyone:     scope.Everyone,
		ASNs:         scope.ASNs,
		Most:         scope.Most,
		Reason:       int32(request.Reason),
		Searching:    scope.search.text != "",
		Origin:       scope.search.asn,
		Overlapping:  scope.search.prefix,
		LastASN:      int64(last.ASN),
		LastPosition: last.Position,
		LastPrefix:   last.Prefix.Masked(),
		LastOrigin:   int64(last.OriginASN),
		LastReason:   last.Reason,
		LastKind:     last.Kind,
		LastRelayed:  int64(last.RelayedASN),
	}
	for _, member := range listed.Members {
		if query.Searching && (scope.search.finds(member.Name) || int64(member.ASN) == scope.search.asn.Int64) {
			query.Members = append(query.Members, int64(member.ASN))
		}
	}
	return query, nil
}
