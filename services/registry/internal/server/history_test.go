package server_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/store"
)

var yesterday = uint64(time.Now().Add(-24 * time.Hour).Unix())

// healthOf has a record for each of these minutes since yesterday, which lost that many packets.
func healthOf(peer uint32, path string, minutes ...uint64) *pb.RecordPathHealthRequest {
	var request pb.RecordPathHealthRequest
	for _, minute := range minutes {
		request.Records = append(request.Records, &pb.PathHealth{
			PeerAsn: peer, Path: path, Start: yesterday + 60*minute, End: yesterday + 60*(minute+1), State: "healthy",
			Forward: &pb.PathLoss{Packets: 1000, Lost: minute, Upper: 0.01}, RoundTrip: &pb.PathDelay{Median: 900},
		})
	}
	return &request
}

// sql runs a statement behind the registry's back, and gives the number of rows that it found or changed.
func (o *operator) sql(statement string, arguments ...any) int64 {
	conn := must(pgx.Connect(o.ctx(), o.config.DatabaseURL))
	defer conn.Close(o.ctx())
	return must(conn.Exec(o.ctx(), statement, arguments...)).RowsAffected()
}

// history reads every page, and gives each record as "address peer path minute".
func history(t *testing.T, client pb.RegistryServiceClient, request *pb.ListPathHealthRequest) (found []string) {
	for request.PageSize = 2; ; {
		page := must(client.ListPathHealth(t.Context(), request))
		for _, each := range page.Records {
			found = append(found, fmt.Sprint(each.Address, " ", each.Health.PeerAsn, " ", each.Health.Path, " ", each.Health.Forward.Lost))
		}
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			return found
		}
	}
}

func (o *operator) joinAlone(asn uint32, address string) pb.RegistryServiceClient {
	k := newKey()
	o.addPort(asn, address)
	o.enrol(address, k)
	return o.as(k)
}

func TestHistoryIsForStaffAndItsOwnMember(t *testing.T) {
	o, ctx := newPair(t).partner, t.Context()
	first, second, peer := o.joinAlone(64501, "10.0.0.1"), o.joinAlone(64501, "10.0.0.2"), o.joinAlone(64502, "10.0.0.3")
	own, peers := o.as(o.addUser(pb.Role_ROLE_MEMBER_ADMIN, 64501)), o.as(o.addUser(pb.Role_ROLE_MEMBER_ADMIN, 64502))
	shared := healthOf(64502, "fabric", 1, 2)
	shared.Records[1].Alarms = []*pb.PathAlarm{{Time: yesterday + 130, Cause: "loss", Direction: pb.PathDirection_PATH_DIRECTION_FORWARD}}
	for range 2 {
		equal(t, "skipped", must(first.RecordPathHealth(ctx, shared)).Skipped, nil)
	}
	must(first.RecordPathHealth(ctx, healthOf(64503, "transit", 3)))
	must(second.RecordPathHealth(ctx, healthOf(64502, "fabric", 1)))
	must(peer.RecordPathHealth(ctx, healthOf(64501, "fabric", 1)))

	all := []string{"10.0.0.3 64501 fabric 1", "10.0.0.2 64502 fabric 1", "10.0.0.1 64503 transit 3", "10.0.0.1 64502 fabric 2", "10.0.0.1 64502 fabric 1"}
	type list = pb.ListPathHealthRequest
	equal(t, "staff", history(t, o, &list{}), all)
	equal(t, "the member", history(t, own, &list{}), all[1:])
	equal(t, "its peer", history(t, peers, &list{}), all[:1])
	equal(t, "its peer, asking for itself", history(t, peers, &list{PeerAsn: 64502}), nil)
	refused(t, errOf(peers.ListPathHealth(ctx, &list{Asn: 64501})), codes.PermissionDenied, "")
	equal(t, "by member", history(t, o, &list{Asn: 64502}), all[:1])
	equal(t, "by peer", history(t, o, &list{PeerAsn: 64503}), all[2:3])
	equal(t, "by path", history(t, o, &list{Path: "transit"}), all[2:3])
	equal(t, "since", history(t, o, &list{Since: yesterday + 180}), all[2:4])
	refused(t, errOf(o.ListPathHealth(ctx, &list{Path: "\x00"})), codes.InvalidArgument, "control characters")
	alarmed := must(own.ListPathHealth(ctx, &list{Alarmed: true})).Records
	equal(t, "alarmed", len(alarmed) == 1 && alarmed[0].Asn == 64501 && proto.Equal(alarmed[0].Health, shared.Records[1]), true)

	type remove = pb.DeletePathHealthRequest
	refused(t, errOf(o.DeletePathHealth(ctx, &remove{})), codes.InvalidArgument, "name the member")
	equal(t, "by a port", must(first.DeletePathHealth(ctx, &remove{PeerAsn: 64502})).Deleted, 2)
	equal(t, "left", history(t, o, &list{}), all[:3])
	equal(t, "by its admin", must(own.DeletePathHealth(ctx, &remove{Asn: 64501})).Deleted, 2)
	o.expectEvent("surelink.history.delete", "2 records")
	equal(t, "left", history(t, o, &list{}), all[:1])
	must(o.DeleteMember(ctx, &pb.DeleteMemberRequest{Asn: 64502}))
	equal(t, "with its member", o.sql("SELECT FROM path_health"), 0)
}

func TestHistoryIsBounded(t *testing.T) {
	o, ctx := newPair(t).partner, t.Context()
	member, other := o.joinAlone(64501, "10.0.0.1"), o.joinAlone(64502, "10.0.0.2")
	must(other.RecordPathHealth(ctx, healthOf(64501, "fabric", 1)))
	alarm := &pb.PathAlarm{Time: math.MaxUint64, Cause: strings.Repeat("a", 32), Direction: pb.PathDirection_PATH_DIRECTION_REVERSE}
	for words, spoil := range map[string]func(*pb.PathHealth){
		"needs a peer":  func(r *pb.PathHealth) { r.PeerAsn = 0 },
		"control":       func(r *pb.PathHealth) { r.Path = "\x1b[2J" },
		"within a day":  func(r *pb.PathHealth) { r.Start = r.End + 1 },
		"in the future": func(r *pb.PathHealth) { r.Start, r.End = math.MaxUint64, math.MaxUint64 },
		"older than":    func(r *pb.PathHealth) { r.Start, r.End = 0, 0 },
		"its state":     func(r *pb.PathHealth) { r.State = "" },
		"cause":         func(r *pb.PathHealth) { r.Alarms = []*pb.PathAlarm{{Cause: "a b"}} },
		"8 alarms":      func(r *pb.PathHealth) { r.Alarms = slices.Repeat([]*pb.PathAlarm{alarm}, 9) },
		"more packets":  func(r *pb.PathHealth) { r.Reverse = &pb.PathLoss{Lost: 1} },
		"bounds":        func(r *pb.PathHealth) { r.Forward.Upper = math.NaN() },
	} {
		request := healthOf(64502, "fabric", 1, 2)
		spoil(request.Records[0])
		request.Records[1].ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, 99, protowire.BytesType), make([]byte, 1000)))
		if skipped := must(member.RecordPathHealth(ctx, request)).Skipped; len(skipped) != 1 || !strings.Contains(skipped[0], words) {
			t.Errorf("skipped %q, want %q", skipped, words)
		}
	}
	equal(t, "stored", history(t, o, &pb.ListPathHealthRequest{Asn: 64501}), []string{"10.0.0.1 64502 fabric 2"})
	equal(t, "with unknown fields", o.sql("SELECT FROM path_health WHERE length(health) > 1000"), 0)

	o.sql(`INSERT INTO path_health (port_id, asn, peer_asn, path, started, ended, alarmed, health)
		SELECT port_id, asn, n, path, started, ended, alarmed, health FROM path_health, generate_series(1, $1::int) AS n WHERE asn = 64501`, store.PathHistory)
	largest := healthOf(math.MaxUint32, strings.Repeat("p", store.MaxPathBytes), make([]uint64, 101)...)
	for index, r := range largest.Records {
		loss := &pb.PathLoss{Packets: math.MaxUint64, Lost: math.MaxUint64, Lower: 1, Upper: 1}
		r.Start, r.State, r.Forward, r.Reverse, r.Alarms = r.Start-uint64(index), alarm.Cause, loss, loss, slices.Repeat([]*pb.PathAlarm{alarm}, 8)
		r.RoundTrip = &pb.PathDelay{Median: math.MaxUint32, Lower: math.MaxUint32, Upper: math.MaxUint32}
	}
	refused(t, errOf(member.RecordPathHealth(ctx, healthOf(1, "a", make([]uint64, 101)...))), codes.InvalidArgument, "the limit is 100")
	largest.Records = largest.Records[1:]
	equal(t, "skipped", must(member.RecordPathHealth(ctx, largest)).Skipped, nil)
	equal(t, "kept", o.sql("SELECT FROM path_health WHERE asn = 64501"), store.PathHistory)
	equal(t, "the newest", o.sql("SELECT FROM path_health WHERE alarmed"), 100)

	var err error
	for calls := 0; err == nil && calls < 100; calls++ {
		_, err = other.RecordPathHealth(ctx, &pb.RecordPathHealthRequest{})
	}
	refused(t, err, codes.ResourceExhausted, "60 such calls")
	must(member.RecordPathHealth(ctx, &pb.RecordPathHealthRequest{}))

	equal(t, "the other's", o.sql("UPDATE path_health SET ended = now() - interval '31 days' WHERE asn = 64502"), 1)
	equal(t, "too old", history(t, o, &pb.ListPathHealthRequest{Asn: 64502}), nil)
	o.stop()
	o.start()
	eventually(t, "expiry", func() bool { return o.sql("SELECT FROM path_health") == store.PathHistory })
}
