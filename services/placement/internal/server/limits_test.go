package server_test

import (
	"context"
	"crypto/tls"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"

	pb "ixward/proto/go/placement/v1"
	"ixward/services/placement/internal/keytls"
)

func TestAReportWithTooManyPartsIsNotDecoded(t *testing.T) {
	e := running(t)
	report := contract()
	report.Contracts[0].Audits = &pb.Audits{Violations: slices.Repeat([]*pb.Violation{{}}, 1<<16)}
	refused[*pb.MemberResponse](t, codes.Internal, "the limit is 65536 nested messages")(answer(e.client(e.members[0]).Member(t.Context()))(report))
}

func TestHeadersAndMonitoringRequestsAreSmall(t *testing.T) {
	e, long := running(t), strings.Repeat("x", 16<<10)
	health := healthpb.NewHealthClient(e.dial(e.members[0]))
	// After an answer the client knows the limit, and names it.
	must(health.Check(t.Context(), &healthpb.HealthCheckRequest{}))
	_, err := health.Check(metadata.AppendToOutgoingContext(t.Context(), "x", long), &healthpb.HealthCheckRequest{})
	require.ErrorContains(t, err, "16384 bytes")

	monitoring := must(grpc.NewClient("passthrough:///"+e.monitoring, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer monitoring.Close()
	_, err = healthpb.NewHealthClient(monitoring).Check(t.Context(), &healthpb.HealthCheckRequest{Service: long})
	require.ErrorContains(t, err, "vs. 16384")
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
	assert.Equal(t, 4096, e.placement.MostConnections(keytls.Own(e.host)))
}
