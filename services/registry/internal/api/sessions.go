package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/store"
)

// ownPair is the directory, and the pair in which it lists the caller as this operator's server.
func (s *Service) ownPair(ctx context.Context) (*directory.Directory, uint32, error) {
	listed := s.store.Current().Publication.Directory
	for pair, server := range listed.Servers[s.store.Operator.Side].All() {
		if server.Key == callerOf(ctx).Key {
			return listed, pair, nil
		}
	}
	return nil, 0, status.Error(codes.FailedPrecondition, "the directory does not list this route server")
}

func (s *Service) RecordSessions(
	ctx context.Context,
	request *pb.RecordSessionsRequest,
) (*pb.RecordSessionsResponse, error) {
	listed, pair, err := s.ownPair(ctx)
	if err != nil {
		return nil, err
	}
	wanted, err := s.store.RecordSessions(ctx, listed, pair, request)
	return &pb.RecordSessionsResponse{Wanted: wanted}, err
}

func (s *Service) ListSessions(ctx context.Context, request *pb.ListSessionsRequest) (*pb.ListSessionsResponse, error) {
	scope, err := scopeOf(ctx, request)
	if err != nil {
		return nil, err
	}
	view, queries, err := s.viewAndQueries(ctx)
	if err != nil {
		return nil, err
	}
	listed := view.Publication.Directory
	reports, err := store.SessionReports(ctx, queries, listed.Pairs())
	if err != nil {
		return nil, err
	}
	members := slices.DeleteFunc(
		slices.Clone(listed.Members),
		func(member directory.Member) bool { return !scope.has(member.ASN) },
	)
	slices.SortStableFunc(members, func(a, b directory.Member) int { return cmp.Compare(a.ASN, b.ASN) })

	var response pb.ListSessionsResponse
	sessions := make(map[uint32][]*pb.Session, len(members))
	for index, pair := range listed.Pairs() {
		summary := summarise(pair, reports[index], members, sessions)
		summary.Endpoint = listed.Servers[s.store.Operator.Side][pair].Endpoint
		response.Servers = append(response.Servers, summary)
	}
	for _, each := range sessions {
		addToTotals(&response, each)
	}
	members, response.NextPageToken, err = page(request, members,
		func(member directory.Member) string { return fmt.Sprintf("%010d %05d", member.ASN, member.Position) },
		func(member directory.Member) bool {
			return (!request.Down || slices.ContainsFunc(sessions[member.Position], isDown)) &&
				scope.search.findsPort(member.Port)
		})
	for _, member := range members {
		response.Ports = append(response.Ports, &pb.PortSessions{
			Asn:      member.ASN,
			Name:     member.Name,
			Address:  member.Addresses[0].String(),
			Sessions: sessions[member.Position],
		})
	}
	return &response, err
}

func isDown(session *pb.Session) bool {
	return session.State != pb.SessionState_SESSION_STATE_ESTABLISHED
}

// summarise counts only these members, and adds each one's session with the server to sessions.
func summarise(
	pair uint32,
	report store.Report[*pb.RecordSessionsRequest],
	members []directory.Member,
	sessions map[uint32][]*pb.Session,
) *pb.ServerSummary {
	said := report.Content
	summary := &pb.ServerSummary{
		Pair: pair, Reported: report.Received, Reporting: said != nil,
		Paired: said.GetPaired(), Complete: said.GetComplete(), DirectoryVersion: said.GetDirectoryVersion(),
	}
	ports := make(map[uint32]*pb.PortReport, len(said.GetPorts()))
	for _, port := range said.GetPorts() {
		ports[port.Position] = port
	}
	for _, member := range members {
		port := ports[member.Position]
		session := &pb.Session{
			Pair:    pair,
			State:   port.GetState(),
			Since:   port.GetSince(),
			Routes:  port.GetRoutes(),
			Refused: port.GetRefused(),
		}
		sessions[member.Position] = append(sessions[member.Position], session)
		summary.Routes += uint64(session.Routes)
		summary.Refused += uint64(session.Refused)
		if !isDown(session) {
			summary.EstablishedPorts++
		}
	}
	return summary
}

func addToTotals(totals *pb.ListSessionsResponse, port []*pb.Session) {
	var routes, refused uint32
	var down int
	for _, session := range port {
		routes, refused = max(routes, session.Routes), max(refused, session.Refused)
		if isDown(session) {
			down++
		}
	}
	totals.TotalPorts++
	totals.Routes += uint64(routes)
	totals.Refused += uint64(refused)
	switch down {
	case 0:
		totals.EstablishedPorts++
	case len(port):
		totals.DownPorts++
	}
}
