package server_test

import (
	"context"
	"crypto/tls"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	pb "ixward/proto/go/placement/v1"
)

func TestAReportWithTooManyPartsIsNotDecoded(t *testing.T) {
	e := running(t)
	report := contract()
	report.Contracts[0].Audits = &pb.Audits{Violations: slices.Repeat([]*pb.Violation{{}}, 1<<16)}
	refused[*pb.MemberResponse](t, codes.Internal, "the limit is 65536 nested messages")(answer(e.client(e.members[0]).Member(t.Context()))(report))
}

func TestAMembersOldestConnectionGivesWay(t *testing.T) {
	e := running(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	watch := func(as tls.Certificate) healthpb.Health_WatchClient {
		stream := must(healthpb.NewHealthClient(e.dial(as)).Watch(ctx, &healthpb.HealthCheckRequest{}))
		must(stream.Recv())
		return stream
	}
	host := must(e.client(e.host).Instance(ctx))
	other, oldest := must(e.client(e.members[1]).Member(ctx)), watch(e.members[0])
	for range 4 {
		watch(e.members[0])
		watch(e.host)
	}
	refused[*healthpb.HealthCheckResponse](t, codes.Unavailable, "")(oldest.Recv())
	refused[*pb.MemberResponse](t, codes.FailedPrecondition, "protocol 0")(answer(other, nil)(&pb.MemberRequest{}))
	refused[*pb.InstanceResponse](t, codes.FailedPrecondition, "protocol 0")(answer(host, nil)(&pb.InstanceRequest{}))
}

func TestNewStreamsDoNotGetAMemberReadFaster(t *testing.T) {
	e := running(t)
	client, start := e.client(e.members[0]), time.Now()
	for range 11 {
		_, err := answer(client.Member(t.Context()))(&pb.MemberRequest{})
		require.ErrorContains(t, err, "protocol 0")
	}
	assert.Greater(t, time.Since(start), 900*time.Millisecond)
}

func TestAHostsKeyHasAConnectionForEachInstance(t *testing.T) {
	e := running(t)
	ctx, cancel := context.WithTimeout(t.Context(), 5*patience)
	defer cancel()
	// An answer shows that placement has counted the connection, which fixes their order.
	open := func() *grpc.ClientConn {
		conn := e.dial(e.host, grpc.WithReadBufferSize(0), grpc.WithWriteBufferSize(0))
		must(healthpb.NewHealthClient(conn).Check(ctx, &healthpb.HealthCheckRequest{}))
		return conn
	}
	oldest, next := must(pb.NewPlacementServiceClient(open()).Instance(ctx)), must(pb.NewPlacementServiceClient(open()).Instance(ctx))
	for range 4095 {
		open()
	}
	refused[*pb.InstanceResponse](t, codes.Unavailable, "")(oldest.Recv())
	refused[*pb.InstanceResponse](t, codes.FailedPrecondition, "protocol 0")(answer(next, nil)(&pb.InstanceRequest{}))
}
