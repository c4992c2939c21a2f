package api

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/roster"
	"ixward/services/registry/internal/store"
	"ixward/services/registry/internal/store/db"
)

const (
	// Each change costs every member a new directory.
	maxEndpointChangesADay = 20
	// So many of the largest fit a small request.
	maxPathRecords = 100
)

// ownPort is the port whose enrolled key makes the call, and the view that has it.
func (s *Service) ownPort(ctx context.Context, look func(context.Context) (*store.View, error)) (*store.View, *roster.Port, error) {
	view, err := look(ctx)
	if err != nil {
		return nil, nil, err
	}
	who := callerOf(ctx)
	who.needs = enrolledKey
	if _, err := s.permit(who, view); err != nil {
		return nil, nil, err
	}
	return view, view.PortByKey(who.Key), nil
}

func (s *Service) SetSurelinkEndpoints(ctx context.Context, request *pb.SetSurelinkEndpointsRequest) (*pb.SetSurelinkEndpointsResponse, error) {
	endpoints, err := directory.DecodeEndpoints(request.Endpoints)
	if err != nil {
		return nil, invalid("%v", err)
	}
	view, port, err := s.ownPort(ctx, s.store.Fresh)
	if err != nil {
		return nil, err
	}
	member, isListed := view.Publication.Member(port.Key)
	response := &pb.SetSurelinkEndpointsResponse{Listed: isListed && slices.Equal(member.Endpoints, endpoints)}
	if slices.Equal(port.Endpoints, endpoints) {
		return response, nil
	}
	if err := s.keepPace(ctx, portPace, port.ID); err != nil {
		return nil, err
	}
	holders := s.holders(view)
	holders.AddFleet(view.Publication.Directory.Fleet)
	for side, hosts := range s.splitboxInUse(view) {
		holders.AddSplitbox(directory.Side(side), hosts)
	}
	if _, clashes := holders.FitEndpoints(port.Port, endpoints, s.store.Operator.Settings.PeeringLANs); len(clashes) > 0 {
		return nil, status.Error(codes.AlreadyExists, problem(clashes))
	}
	return response, s.write(ctx, func(tx *store.Tx) error { return s.putEndpoints(ctx, tx, endpoints) })
}

func (s *Service) putEndpoints(ctx context.Context, tx *store.Tx, endpoints directory.Endpoints) error {
	// Again under the lock: a change must not outrun the revocation of the key that makes it.
	_, port, err := s.ownPort(ctx, tx.View)
	if err != nil || slices.Equal(port.Endpoints, endpoints) {
		return err
	}
	changes, err := tx.SetSurelinkEndpoints(ctx, db.SetSurelinkEndpointsParams{ID: port.ID, SurelinkEndpoints: append(directory.Endpoints{}, endpoints...)})
	if err == nil && changes > maxEndpointChangesADay {
		return status.Errorf(codes.ResourceExhausted, "a port can change its surelink endpoints %d times a day", maxEndpointChangesADay)
	}
	tx.Audit("surelink.endpoints", port.ASN, "%s: %v -> %v", port.Addresses[0], port.Endpoints, endpoints)
	return err
}

func (s *Service) RecordPathHealth(ctx context.Context, request *pb.RecordPathHealthRequest) (*pb.RecordPathHealthResponse, error) {
	if len(request.Records) > maxPathRecords {
		return nil, invalid("the call has %d records, and the limit is %d", len(request.Records), maxPathRecords)
	}
	_, port, err := s.ownPort(ctx, s.store.Fresh)
	if err != nil {
		return nil, err
	}
	if err := s.keepPace(ctx, portPace, port.ID); err != nil {
		return nil, err
	}
	skipped, err := s.store.RecordPathHealth(ctx, port, request.Records)
	return &pb.RecordPathHealthResponse{Skipped: skipped}, err
}

func (s *Service) ListPathHealth(ctx context.Context, request *pb.ListPathHealthRequest) (*pb.ListPathHealthResponse, error) {
	scope, err := newestFirst(ctx, request)
	if err != nil {
		return nil, err
	}
	if !store.IsPathName(request.Path) {
		return nil, invalid("a path's name has at most %d bytes and no control characters", store.MaxPathBytes)
	}
	queries, err := s.store.Queries()
	if err != nil {
		return nil, err
	}
	rows, err := queries.ListPathHealth(ctx, db.ListPathHealthParams{
		Before: scope.Before, Everyone: scope.Everyone, ASNs: scope.ASNs, Most: scope.Most,
		PeerASN: int64(request.PeerAsn), Path: request.Path, Since: store.RetainedSince(request.Since, time.Now()), Alarmed: request.Alarmed,
	})
	if err != nil {
		return nil, err
	}
	var response pb.ListPathHealthResponse
	rows, response.NextPageToken = numberedPage(request, rows, func(row db.ListPathHealthRow) int64 { return row.Number })
	for _, row := range rows {
		shared, err := store.SharedPathHealthOf(row)
		if err != nil {
			return nil, err
		}
		response.Records = append(response.Records, shared)
	}
	return &response, nil
}

func (s *Service) DeletePathHealth(ctx context.Context, request *pb.DeletePathHealthRequest) (*pb.DeletePathHealthResponse, error) {
	asn, portID, err := s.deletable(ctx, request.Asn)
	if err != nil {
		return nil, err
	}
	var response pb.DeletePathHealthResponse
	return &response, s.write(ctx, func(tx *store.Tx) error {
		deleted, err := tx.DeletePathHealth(ctx, db.DeletePathHealthParams{ASN: asn, PortID: portID, PeerASN: int64(request.PeerAsn)})
		if response.Deleted = uint64(deleted); deleted > 0 {
			// The log is for good, so it does not name the peer.
			tx.Audit("surelink.history.delete", asn, "%d records", deleted)
		}
		return err
	})
}

// deletable is the member whose history a caller asks to delete, and the one port that it may, or 0 for all.
func (s *Service) deletable(ctx context.Context, asked uint32) (asn uint32, portID int64, err error) {
	// Any member admin can make a port's key an admin of its own member, which must not take the port's right away.
	if who := callerOf(ctx); who.kinds&admins != 0 && (who.kinds&enrolledKey == 0 || who.sees(asked)) {
		if asked == 0 {
			return 0, 0, invalid("name the member whose history is to be deleted")
		}
		return asked, 0, within(ctx, asked)
	}
	_, port, err := s.ownPort(ctx, s.store.Fresh)
	if err != nil {
		return 0, 0, err
	}
	if asked != 0 && asked != port.ASN {
		return 0, 0, status.Error(codes.PermissionDenied, "a port's key can delete only that port's history")
	}
	return port.ASN, port.ID, s.keepPace(ctx, portPace, port.ID)
}
