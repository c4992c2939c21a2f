package store

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/store/db"
)

const (
	// MaxRefusals is how many of a port's refused routes are kept for each pair.
	MaxRefusals = 1000

	fleetReport = "fleet"
)

// Report is the last that a route server or placement said. It is nobody's decision, so it is not audited.
type Report[T proto.Message] struct {
	// In seconds since the Unix epoch, or 0 if there has been none.
	Received uint64
	// Nil unless it is recent.
	Content T
}

func sessionsReport(pair uint32) string { return fmt.Sprint("sessions ", pair) }

// readReports gives one for each name.
func readReports[M any, T interface {
	*M
	proto.Message
}](ctx context.Context, q *db.Queries, names ...string) ([]Report[T], error) {
	rows, err := q.ListReports(ctx, names)
	if err != nil {
		return nil, err
	}
	reports := make([]Report[T], len(names))
	for _, row := range rows {
		report := &reports[slices.Index(names, row.Name)]
		if report.Received = uint64(row.Received.Unix()); row.Fresh {
			report.Content = new(M)
			if err := proto.Unmarshal(row.Content, report.Content); err != nil {
				return nil, err
			}
		}
	}
	return reports, nil
}

func putReport(ctx context.Context, q *db.Queries, name string, content proto.Message) error {
	return q.PutReport(ctx, db.PutReportParams{Name: name, Content: append([]byte{}, directory.Marshal(content)...)})
}

// RecordFleet replaces placement's report.
func RecordFleet(ctx context.Context, q *db.Queries, fleet *pb.FleetStatus) error {
	return putReport(ctx, q, fleetReport, fleet)
}

// FleetReport is placement's.
func FleetReport(ctx context.Context, q *db.Queries) (Report[*pb.FleetStatus], error) {
	reports, err := readReports[pb.FleetStatus](ctx, q, fleetReport)
	if err != nil {
		return Report[*pb.FleetStatus]{}, err
	}
	return reports[0], nil
}

// SessionReports has one for each pair.
func SessionReports(ctx context.Context, q *db.Queries, pairs []uint32) ([]Report[*pb.RecordSessionsRequest], error) {
	names := make([]string, len(pairs))
	for index, pair := range pairs {
		names[index] = sessionsReport(pair)
	}
	return readReports[pb.RecordSessionsRequest](ctx, q, names...)
}

// RecordSessions replaces a route server's report, and gives the positions whose refusals it should send.
func (s *Store) RecordSessions(
	ctx context.Context,
	listed *directory.Directory,
	pair uint32,
	report *pb.RecordSessionsRequest,
) (wanted []uint32, err error) {
	q, err := s.Queries()
	if err != nil {
		return nil, err
	}
	rows, err := q.ListRefusalDigests(ctx, int32(pair))
	if err != nil {
		return nil, err
	}
	stale := make(map[int32]uint64, len(rows))
	for _, row := range rows {
		stale[row.Position] = uint64(row.Digest)
	}
	for _, port := range report.Ports {
		if _, isListed := listed.MemberAt(port.Position); !isListed || port.RefusalsDigest == 0 {
			continue
		}
		if stale[int32(port.Position)] != port.RefusalsDigest {
			wanted = append(wanted, port.Position)
		}
		// A list that has changed stays until its successor comes, so that the pages do not flicker.
		delete(stale, int32(port.Position))
	}
	if err := deleteRefusals(ctx, q, listed, pair, slices.Collect(maps.Keys(stale))); err != nil {
		return nil, err
	}
	return wanted, putReport(ctx, q, sessionsReport(pair), report)
}

func deleteRefusals(
	ctx context.Context,
	q *db.Queries,
	listed *directory.Directory,
	pair uint32,
	positions []int32,
) error {
	return q.DeleteRefusalLists(
		ctx,
		db.DeleteRefusalListsParams{Pair: int32(pair), Positions: positions, Pairs: Numbers[int32](listed.Pairs())},
	)
}

// RecordRefusals replaces those of some ports, whole or not at all. It skips a port that the directory lacks.
func (s *Store) RecordRefusals(
	ctx context.Context,
	listed *directory.Directory,
	pair uint32,
	ports []*pb.Refusals,
) error {
	if s.Health().Err != nil {
		return ErrUnavailable
	}
	var positions []int32
	var lists []db.AddRefusalListsParams
	var rows []db.AddRefusalsParams
	for _, port := range ports {
		member, isListed := listed.MemberAt(port.Position)
		position := int32(port.Position)
		if len(port.Routes) > MaxRefusals || slices.Contains(positions, position) {
			return status.Errorf(
				codes.InvalidArgument,
				"position %d comes twice, or has more than %d routes",
				port.Position,
				MaxRefusals,
			)
		} else if !isListed {
			continue
		}
		positions = append(positions, position)
		lists = append(
			lists,
			db.AddRefusalListsParams{Pair: int32(pair), Position: position, Digest: int64(port.Digest)},
		)
		for _, route := range port.Routes {
			prefix, err := netip.ParsePrefix(route.Prefix)
			if err != nil {
				return status.Errorf(codes.InvalidArgument, "%.60q is not a prefix", route.Prefix)
			}
			rows = append(rows, db.AddRefusalsParams{
				Pair:       int32(pair),
				Position:   position,
				ASN:        member.ASN,
				Prefix:     prefix.Masked(),
				OriginASN:  route.OriginAsn,
				Reason:     int32(route.Reason),
				Kind:       int32(route.Kind),
				RelayedASN: route.RelayedAsn,
			})
		}
	}
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		q := db.New(tx)
		if err := deleteRefusals(ctx, q, listed, pair, positions); err != nil {
			return err
		}
		if _, err := q.AddRefusalLists(ctx, lists); err != nil {
			return err
		}
		_, err := q.AddRefusals(ctx, rows)
		return err
	})
}
