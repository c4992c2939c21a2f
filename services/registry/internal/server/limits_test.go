package server_test

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
)

// twoPorts is a registry with an enrolled port of AS64501, and one of AS64502.
func twoPorts(t *testing.T) (o *operator, busy, other key) {
	o, busy, other = newPair(t).partner, newKey(), newKey()
	o.addPort(64501, "192.0.2.1")
	o.addPort(64502, "192.0.2.2")
	o.enrol("192.0.2.1", busy)
	o.enrol("192.0.2.2", other)
	return o, busy, other
}

func statusAs(o *operator, k key) error {
	return errOf(o.as(k).GetStatus(o.ctx(), &pb.GetStatusRequest{}))
}

// untilPaced repeats a call until it is refused for its rate, or far more often than any burst allows.
func untilPaced(call func() error) (err error) {
	for calls := 0; status.Code(err) != codes.ResourceExhausted && calls < 1000; calls++ {
		err = call()
	}
	return err
}

func TestAPortHasFewCallsOpen(t *testing.T) {
	o, busy, other := twoPorts(t)
	ctx, cancel := context.WithCancel(t.Context())
	for range 32 {
		openStream(ctx, o.as(busy))
	}
	refused(t, statusAs(o, busy), codes.ResourceExhausted, "may have 32 calls open")
	equal(t, "another port", statusAs(o, other), nil)
	cancel()
	eventually(t, "the places are free again", func() bool { return statusAs(o, busy) == nil })
}

func TestAMembersAdminsShareLimitsThatHoldNoOtherMemberUp(t *testing.T) {
	o, _, _ := twoPorts(t)
	const role = pb.Role_ROLE_MEMBER_ADMIN
	busy, colleague, ofBoth := o.as(o.addUser(role, 64501)), o.addUser(role, 64501), o.addUser(role, 64501, 64502)
	token := func(admin pb.RegistryServiceClient, address string) error {
		return errOf(admin.CreateToken(t.Context(), &pb.CreateTokenRequest{Address: address}))
	}
	refused(t, untilPaced(func() error { return token(busy, "192.0.2.9") }), codes.ResourceExhausted, "200 such calls")
	for range 3 {
		equal(t, "a change for the other member", token(o.as(ofBoth), "192.0.2.2"), nil)
	}

	for range 128 {
		eventually(t, "a stream opens", func() bool {
			return errOf(must(busy.WatchDirectory(t.Context(), &pb.WatchDirectoryRequest{Protocol: 1})).Recv()) == nil
		})
	}
	refused(t, statusAs(o, colleague), codes.ResourceExhausted, "the admins of AS64501 may have 128 calls open")
	equal(t, "a call for the other member", statusAs(o, ofBoth), nil)
}

func TestOneMemberCannotTakeEveryPlaceForLargeRequests(t *testing.T) {
	o, busy, other := twoPorts(t)
	offer := func(k key) error { return errOf(o.as(k).OfferDirectory(o.ctx(), &pb.OfferDirectoryRequest{})) }
	admin, ended := o.addUser(pb.Role_ROLE_MEMBER_ADMIN, 64501), make(chan error, 2)
	for _, k := range []key{busy, admin} {
		endless := must(o.dial(k.certificate()).NewStream(o.ctx(), &grpc.StreamDesc{ClientStreams: true}, pb.RegistryService_OfferDirectory_FullMethodName))
		go func() { ended <- endless.RecvMsg(&pb.OfferDirectoryResponse{}) }()
	}
	refused(t, <-ended, codes.ResourceExhausted, "AS64501 may have 1 large request open")
	refused(t, offer(other), codes.FailedPrecondition, "format 0")
}

func TestStrangersOldestCallGivesWay(t *testing.T) {
	o, member, _ := twoPorts(t)
	health := healthpb.NewHealthClient(o.dial())
	watch := func() healthpb.Health_WatchClient {
		stream := must(health.Watch(o.ctx(), &healthpb.HealthCheckRequest{}))
		must(stream.Recv())
		return stream
	}
	// Or a change of status could come before the reset.
	eventually(t, "it is ready", o.ready)
	oldest := watch()
	for range 1024 {
		watch()
	}
	refused(t, errOf(oldest.Recv()), codes.Internal, "RST_STREAM")
	equal(t, "a member", statusAs(o, member), nil)
	equal(t, "an enrolment", errOf(o.as(newKey()).Enrol(o.ctx(), o.token("192.0.2.2"))), nil)
}

// One connection stands for the proxy's, which carries every member's calls.
func TestReflectionThatIsNotReadDoesNotStallItsConnection(t *testing.T) {
	o := newPair(t).partner
	ctx, conn := o.ctx(), o.dial(o.admin.certificate())
	symbol := &reflectionpb.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: "ixward.registry.v1.RegistryService"}
	request := &reflectionpb.ServerReflectionRequest{Host: string(make([]byte, 200)), MessageRequest: symbol}
	var stream reflectionpb.ServerReflection_ServerReflectionInfoClient
	// Each fits its own window, and together they are several times the connection's.
	for range 8 {
		stream = must(reflectionpb.NewServerReflectionClient(conn).ServerReflectionInfo(ctx))
		for range 3000 {
			// Recv gives the cause if this fails.
			_ = stream.Send(request)
		}
	}
	equal(t, "another call", errOf(pb.NewRegistryServiceClient(conn).GetStatus(ctx, &pb.GetStatusRequest{})), nil)
	var err error
	for err == nil {
		_, err = stream.Recv()
	}
	refused(t, err, codes.Unavailable, "may send 16384 bytes")
}

func TestOldKeysAndTokensArePacedApartFromTheirPort(t *testing.T) {
	o, old, _ := twoPorts(t)
	ctx, next, spent := t.Context(), newKey(), o.token("192.0.2.2")
	thief, holder := o.as(old), o.as(next)
	must(thief.RotateKey(ctx, old.rotationTo(next)))
	rotate := func(client pb.RegistryServiceClient, from, to key) func() error {
		return func() error { return errOf(client.RotateKey(ctx, from.rotationTo(to))) }
	}
	refused(t, untilPaced(rotate(thief, old, next)), codes.ResourceExhausted, "old keys and tokens can make 60")
	refused(t, rotate(holder, next, old)(), codes.FailedPrecondition, "in use before")
	refused(t, untilPaced(rotate(holder, next, old)), codes.ResourceExhausted, "a port can make 60")

	must(o.as(newKey()).Enrol(ctx, spent))
	refused(t, untilPaced(func() error { return errOf(thief.Enrol(ctx, spent)) }), codes.ResourceExhausted, "old keys and tokens can make 60")
	equal(t, "a new token", errOf(o.as(newKey()).Enrol(ctx, o.token("192.0.2.2"))), nil)
}

func TestAnOperatorsKeyHasAWholeFleetsCallsOpen(t *testing.T) {
	o, member, _ := twoPorts(t)
	reader := o.addUser(pb.Role_ROLE_READ_ONLY)
	client := o.as(reader)
	var streams []directoryStream
	for range 4096 {
		streams = append(streams, must(client.WatchDirectory(t.Context(), &pb.WatchDirectoryRequest{Protocol: 1})))
	}
	for _, stream := range streams {
		must(stream.Recv())
	}
	refused(t, statusAs(o, reader), codes.ResourceExhausted, "may have 4096 calls open")
	equal(t, "the others", []error{statusAs(o, member), statusAs(o, o.admin)}, []error{nil, nil})
}

func TestAPortsOldestConnectionGivesWay(t *testing.T) {
	o, busy, other := twoPorts(t)
	oldest, others := openStream(o.ctx(), o.as(busy)), o.dial(other.certificate())
	check(statusOn(t, others))
	for range 64 {
		check(statusAs(o, busy))
	}
	refused(t, endOf(oldest), codes.Unavailable, "")
	equal(t, "another port's", others.GetState(), connectivity.Ready)
}

func TestEachInputIsRefusedPastItsLimitByName(t *testing.T) {
	f, ctx := newFloor(t), t.Context()
	const member = pb.Role_ROLE_MEMBER_ADMIN
	long, reason := strings.Repeat("x", 129), strings.Repeat("x", 501)
	commas := func(count int) []byte { return bytes.Repeat([]byte(","), count) }
	var addresses []string
	var asns []uint32
	for index := range 1001 {
		addresses, asns = append(addresses, addressOf(index)), append(asns, uint32(65000+index))
	}
	f.record(record(1, 1, "198.51.100.0/24"))
	f.importMembers(&pb.ImportMembersRequest{File: export(len(asns))})
	putUser := func(role pb.Role, asns ...uint32) error {
		return errOf(f.PutUser(ctx, &pb.PutUserRequest{User: &pb.User{Email: "new@example.net", Role: role, Asns: asns}}))
	}
	for _, each := range []struct {
		words string
		err   error
	}{
		{"at most 128 bytes", errOf(f.PutMember(ctx, &pb.PutMemberRequest{Asn: 1, Name: long}))},
		{"1 to 16 addresses", errOf(f.PutPort(ctx, &pb.PutPortRequest{Asn: 64501, Addresses: addresses[:17]}))},
		{"at most 500 bytes", errOf(f.RevokeKey(ctx, &pb.RevokeKeyRequest{Reason: reason}))},
		{"at most 500 bytes", errOf(f.StopContract(ctx, &pb.StopContractRequest{Number: 1, Reason: reason}))},
		{"at most 1000 members", putUser(member, asns...)},
		{"at most 128 bytes", errOf(f.ListMembers(ctx, &pb.ListMembersRequest{Search: long}))},
		{"at most 128 bytes", errOf(f.ListUsers(ctx, &pb.ListUsersRequest{Search: long}))},
		{"at most 128 bytes", errOf(f.ListSessions(ctx, &pb.ListSessionsRequest{Search: long}))},
		{"at most 128 bytes", errOf(f.ListRefusedRoutes(ctx, &pb.ListRefusedRoutesRequest{Search: long}))},
		{"at most 128 bytes", errOf(f.ListContracts(ctx, &pb.ListContractsRequest{Search: long}))},
		{"at most 128 bytes", errOf(f.ListAuditEvents(ctx, &pb.ListAuditEventsRequest{Search: long}))},
		{"vs. 65536", errOf(f.ListPorts(ctx, &pb.ListPortsRequest{PageToken: strings.Repeat("x", 64<<10)}))},
		{"vs. 1048576", errOf(f.placement.RecordContracts(ctx, &pb.RecordContractsRequest{Records: []*pb.ContractRecord{{Id: commas(1 << 20)}}}))},
		{"vs. 2097152", errOf(f.placement.RecordFleetStatus(ctx, &pb.RecordFleetStatusRequest{Status: &pb.FleetStatus{Instances: []*pb.FilterInstance{{Id: commas(2 << 20)}}}}))},
		{"limit is 4096 nested", errOf(f.ReplaceRouteServers(ctx, &pb.ReplaceRouteServersRequest{Servers: slices.Repeat([]*pb.RouteServer{{}}, 4097)}))},
		{"limit is 16384 nested", errOf(f.servers[0].RecordSessions(ctx, &pb.RecordSessionsRequest{Ports: slices.Repeat([]*pb.PortReport{{}}, 16385)}))},
		{"limit is 16384 nested", errOf(f.servers[0].RecordRefusals(ctx, &pb.RecordRefusalsRequest{Ports: slices.Repeat([]*pb.Refusals{{}}, 16385)}))},
		{"64 MiB and 1000000 values", errOf(f.ImportMembers(ctx, &pb.ImportMembersRequest{File: commas(1_000_001)}))},
		{"64 MiB and 1000000 values", errOf(f.ImportMembers(ctx, &pb.ImportMembersRequest{File: make([]byte, 64<<20+1)}))},
		{"limit is 20000", errOf(f.ImportMembers(ctx, &pb.ImportMembersRequest{File: export(20_001)}))},
		{"128 MiB and 4000000 values", errOf(f.ImportIrr(ctx, &pb.ImportIrrRequest{Asn: 64501, Files: [][]byte{commas(4_000_000), commas(1)}}))},
	} {
		if each.err == nil || !strings.Contains(each.err.Error(), each.words) {
			t.Errorf("got %v, want a refusal with %q", each.err, each.words)
		}
	}

	f.sql("INSERT INTO users SELECT n || '@many.example', $1, '{64501}' FROM generate_series(1, 50000) AS n", int32(member))
	f.sql("INSERT INTO stops SELECT n, '0.0.0.0/0', 1, 'a test' FROM generate_series(1, 10000) AS n")
	f.sql("UPDATE state SET revision = DEFAULT")
	refused(t, putUser(pb.Role_ROLE_READ_ONLY), codes.ResourceExhausted, "at most 50000 users")
	refused(t, errOf(f.StopContract(ctx, &pb.StopContractRequest{Number: 1, Reason: "a test"})), codes.FailedPrecondition, "10000 stops are in force")
}
