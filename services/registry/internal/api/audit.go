package api

import (
	"context"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/store/db"
)

func (s *Service) ListAuditEvents(
	ctx context.Context,
	request *pb.ListAuditEventsRequest,
) (*pb.ListAuditEventsResponse, error) {
	query, err := newestFirst(ctx, request)
	if err != nil {
		return nil, err
	}
	rows, err := s.store.AuditEvents(ctx, db.ListAuditEventsParams{
		Before:   query.Before,
		Everyone: query.Everyone,
		ASNs:     query.ASNs,
		Most:     query.Most,
		Search:   query.search.text,
		Number:   query.search.asn,
	})
	var response pb.ListAuditEventsResponse
	rows, response.NextPageToken = numberedPage(request, rows, func(row db.AuditEvent) int64 { return row.ID })
	for _, row := range rows {
		response.Events = append(response.Events, &pb.AuditEvent{
			Id:     uint64(row.ID),
			Time:   uint64(row.Time.Unix()),
			Actor:  row.Actor,
			Action: row.Action,
			Asn:    row.ASN,
			Detail: row.Detail,
		})
	}
	return &response, err
}
