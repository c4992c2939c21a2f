package server_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/test/bufconn"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/server"
)

// still is a registry with no database or network, whose clock moves only while everything waits.
type still struct {
	*operator
	listener *bufconn.Listener
}

func withStillClock(t *testing.T, test func(*testing.T, still)) {
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, directory.Partner, newKey(), fmt.Sprintf("root-key: %q", newKey().Public))
		o.config.DatabaseURL = "host=" + o.folder
		registry, listener := must(server.New(o.config, slog.New(slog.DiscardHandler))), bufconn.Listen(8<<10)
		var running sync.WaitGroup
		running.Go(func() { check(registry.Run(t.Context(), listener, nil)) })
		// The connections' last timers must run out too.
		t.Cleanup(func() { running.Wait(); time.Sleep(time.Minute) })
		test(t, still{o, listener})
	})
}

func (s still) connect(certificates ...tls.Certificate) *grpc.ClientConn {
	conn := must(grpc.NewClient("passthrough:///127.0.0.1:1",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return s.listener.DialContext(ctx) }),
		grpc.WithTransportCredentials(credentials.NewTLS(s.tls(certificates...)))))
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

// watch gives a function that says whether a stream on the connection still lasts.
func (s still) watch(conn *grpc.ClientConn) func() bool {
	stream := must(healthpb.NewHealthClient(conn).Watch(s.t.Context(), &healthpb.HealthCheckRequest{}))
	must(stream.Recv())
	ended := make(chan error, 1)
	go func() { ended <- errOf(stream.Recv()) }()
	return func() bool { synctest.Wait(); return len(ended) == 0 }
}

func statusOn(t *testing.T, conn *grpc.ClientConn) error {
	return errOf(pb.NewRegistryServiceClient(conn).GetStatus(t.Context(), &pb.GetStatusRequest{}))
}

func TestARequestMustArriveInTime(t *testing.T) {
	withStillClock(t, func(t *testing.T, s still) {
		conn := s.connect(s.admin.certificate())
		lasts := s.watch(conn)
		for method, limit := range map[string]time.Duration{
			pb.RegistryService_PutMember_FullMethodName: time.Minute, pb.RegistryService_ImportRoas_FullMethodName: 10 * time.Minute,
		} {
			start := time.Now()
			silent := must(conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, method))
			refused(t, silent.RecvMsg(&pb.PutMemberResponse{}), codes.Unavailable, fmt.Sprintf("may take %.0f s to arrive", limit.Seconds()))
			equal(t, method, time.Since(start), limit)
		}
		equal(t, "a stream whose request has arrived lasts", lasts(), true)
	})
}

func TestStrangersArePacedUnlessTheProxyDoesIt(t *testing.T) {
	withStillClock(t, func(t *testing.T, s still) {
		stranger := s.connect()
		for range 5000 {
			refused(t, statusOn(t, stranger), codes.Unauthenticated, "")
		}
		refused(t, statusOn(t, s.connect(newKey().certificate())), codes.ResourceExhausted, "5000 calls at once from one address, and then 500 a second")
		equal(t, "an admin at that address", statusOn(t, s.connect(s.admin.certificate())), nil)
		refused(t, statusOn(t, s.connect(issue(&s.ca, "ixward-envoy"))), codes.Unauthenticated, "")
		time.Sleep(time.Second)
		refused(t, statusOn(t, stranger), codes.Unauthenticated, "")
	})
}

func TestStrangersOldestConnectionGivesWay(t *testing.T) {
	withStillClock(t, func(t *testing.T, s still) {
		admin := s.connect(s.admin.certificate())
		check(statusOn(t, admin))
		known, proxy, stranger := s.watch(admin), s.watch(s.connect(issue(&s.ca, "ixward-envoy"))), s.watch(s.connect())
		for range 4095 {
			defer must(s.listener.Dial()).Close()
		}
		equal(t, "at the limit", stranger(), true)
		defer must(s.listener.Dial()).Close()
		equal(t, "past it", []bool{known(), proxy(), stranger()}, []bool{true, true, false})
	})
}
