package server_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/placement/v1"
	registrypb "ixward/proto/go/registry/v1"
	"ixward/services/internal/keys"
	"ixward/services/placement/internal/config"
	"ixward/services/placement/internal/keytls"
	"ixward/services/placement/internal/server"
)

func (e *exchange) healthy() bool {
	conn := must(grpc.NewClient("passthrough:///"+e.monitoring, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	return must(healthpb.NewHealthClient(conn).Check(e.t.Context(), &healthpb.HealthCheckRequest{})).Status == healthpb.HealthCheckResponse_SERVING
}

func (e *exchange) demand() (*pb.GetDemandResponse, error) {
	conn := must(grpc.NewClient("passthrough:///"+e.monitoring, grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	return pb.NewDemandServiceClient(conn).GetDemand(e.t.Context(), &pb.GetDemandRequest{})
}

func running(t *testing.T) *exchange {
	t.Parallel()
	e := newExchange(t)
	e.start()
	require.False(t, e.healthy(), "it is ready with no directory")
	refused[*pb.GetDemandResponse](t, codes.Unavailable, "not yet heard")(e.demand())
	e.publish(time.Hour)
	require.Eventually(t, e.healthy, patience, poll)
	return e
}

func (e *exchange) client(as tls.Certificate) pb.PlacementServiceClient {
	return pb.NewPlacementServiceClient(e.dial(as))
}

func instance(name byte) *pb.InstanceRequest {
	return &pb.InstanceRequest{Protocol: 1, Id: bytes.Repeat([]byte{name}, 32), Endpoint: string(name) + ".example:7443", Rules: 1000, Bandwidth: 1e9}
}

func contract() *pb.MemberRequest {
	return &pb.MemberRequest{Protocol: 1, Contracts: []*pb.Contract{{Id: make([]byte, 16), Prefix: "192.0.2.0/24", Rules: 10, Expires: math.MaxUint64}}}
}

// peers are agents and instances, whose state is under one lock.
type peers struct {
	sync.Mutex
	running sync.WaitGroup
}

// talk reports and obeys until the stream ends.
func talk[In, Out any](p *peers, stream grpc.BidiStreamingClient[In, Out], report *In, obey func(*Out)) {
	p.running.Go(func() {
		for err := error(nil); err == nil; time.Sleep(200 * time.Millisecond) {
			p.Lock()
			err = stream.Send(report)
			p.Unlock()
		}
	})
	p.running.Go(func() {
		for orders, err := stream.Recv(); err == nil; orders, err = stream.Recv() {
			p.Lock()
			obey(orders)
			p.Unlock()
		}
	})
}

func (p *peers) until(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, func() bool { p.Lock(); defer p.Unlock(); return condition() }, patience, poll)
}

func TestAContractIsPlacedSurvivesARestartAndLeavesADeadInstance(t *testing.T) {
	e := running(t)
	var p peers
	hosts, member := []*pb.InstanceRequest{instance('a'), instance('b')}, contract()
	var kill [2]context.CancelFunc
	var assignment *pb.Assignment
	connect := func() {
		for index, host := range hosts {
			ctx, cancel := context.WithCancel(t.Context())
			kill[index] = cancel
			talk(&p, must(e.client(e.host).Instance(ctx)), host, func(orders *pb.InstanceResponse) {
				host.Obeyed, host.Holdings = orders.Serial, nil
				for _, grant := range orders.Grants {
					host.Holdings = append(host.Holdings, &pb.Holding{Member: grant.Member, Prefix: grant.Prefix, Rules: grant.Rules, Expires: grant.Expires})
				}
			})
		}
		talk(&p, must(e.client(e.members[0]).Member(t.Context())), member, func(orders *pb.MemberResponse) {
			assignment = orders.Assignments[0]
			member.Obeyed, member.Contracts[0].Steering = orders.Serial, assignment.Steer
		})
	}
	var on int
	steered := func() bool {
		on = slices.IndexFunc(hosts, func(host *pb.InstanceRequest) bool {
			return len(assignment.GetSteer()) == 1 && bytes.Equal(host.Id, assignment.Steer[0].Instance)
		})
		return on >= 0
	}
	connect()
	p.until(t, func() bool {
		if !steered() {
			return false
		}
		filter := assignment.Install[slices.IndexFunc(assignment.Install, func(f *pb.Filter) bool { return bytes.Equal(f.Id, hosts[on].Id) })]
		assert.Equal(t, hosts[on].Endpoint, filter.Endpoint)
		assert.Equal(t, keytls.Own(e.host), keys.Key(filter.Key))
		return assert.Equal(t, "192.0.2.0/24", hosts[on].Holdings[0].Prefix)
	})
	assert.Contains(t, e.metrics(), "ixward_placement_contracts 1\n")
	require.Eventually(t, func() bool {
		loads := must(e.demand()).Instances
		return len(loads) == 2 && loads[on].Endpoint == hosts[on].Endpoint && loads[on].Slices == 1 && loads[1-on].Slices == 0
	}, patience, poll)

	e.registry.Stop()
	e.stop()
	p.running.Wait()
	assignment = nil
	e.start()
	connect()
	p.until(t, steered)

	dead := on
	kill[dead]()
	p.until(t, func() bool { return steered() && on != dead })
	e.stop()
	p.running.Wait()
}

// answer sends one report, and gives the first response.
func answer[In, Out any](stream grpc.BidiStreamingClient[In, Out], err error) func(*In) (*Out, error) {
	return func(report *In) (*Out, error) {
		if err != nil {
			return nil, err
		}
		// Recv gives the cause if this fails.
		_ = stream.Send(report)
		return stream.Recv()
	}
}

func refused[T any](t *testing.T, code codes.Code, text string) func(T, error) {
	return func(_ T, err error) {
		t.Helper()
		assert.Equal(t, code, status.Code(err), "%v", err)
		assert.ErrorContains(t, err, text)
	}
}

func TestCallersAndReportsAreChecked(t *testing.T) {
	e := running(t)
	e.decided <- &registrypb.WatchAdmissionResponse{Quotas: []*registrypb.Quota{{Asn: 64501, Rules: new(uint32(5))}}}
	asMember := func(as tls.Certificate, report *pb.MemberRequest) (any, error) {
		return answer(e.client(as).Member(t.Context()))(report)
	}
	asInstance := func(as tls.Certificate, change func(*pb.InstanceRequest)) (any, error) {
		report := instance('a')
		change(report)
		return answer(e.client(as).Instance(t.Context()))(report)
	}
	refused[any](t, codes.Unavailable, "")(asMember(e.key("stranger"), contract()))
	refused[any](t, codes.PermissionDenied, "not a member's")(asMember(e.host, contract()))
	refused[any](t, codes.FailedPrecondition, "speaks protocol 2")(asMember(e.members[0], &pb.MemberRequest{Protocol: 2}))
	refused[any](t, codes.InvalidArgument, `"here" is not a prefix`)(asMember(e.members[0], &pb.MemberRequest{Protocol: 1, Contracts: []*pb.Contract{{Prefix: "here"}}}))
	refused[any](t, codes.InvalidArgument, "an ID of 16 bytes")(asMember(e.members[0], &pb.MemberRequest{Protocol: 1, Contracts: []*pb.Contract{{Prefix: "::/0"}}}))
	refused[any](t, codes.ResourceExhausted, "larger than max")(asMember(e.members[0], &pb.MemberRequest{Contracts: []*pb.Contract{{Avoid: [][]byte{make([]byte, 1<<20)}}}}))
	refused[any](t, codes.PermissionDenied, "lists no filter host")(asInstance(e.members[0], func(*pb.InstanceRequest) {}))
	refused[any](t, codes.InvalidArgument, "32 bytes")(asInstance(e.host, func(r *pb.InstanceRequest) { r.Id = nil }))
	refused[any](t, codes.PermissionDenied, `no filter host at "c.example:7443"`)(asInstance(e.host, func(r *pb.InstanceRequest) { r.Endpoint = "c.example:7443" }))
	refused[any](t, codes.InvalidArgument, "carries NaN")(asInstance(e.host, func(r *pb.InstanceRequest) { r.Bandwidth = math.NaN() }))

	for index, problem := range []pb.Problem{pb.Problem_PROBLEM_FULL, pb.Problem_PROBLEM_QUOTA} {
		var p peers
		var got pb.Problem
		talk(&p, must(e.client(e.members[index]).Member(t.Context())), contract(), func(orders *pb.MemberResponse) { got = orders.Assignments[0].Problem })
		p.until(t, func() bool { return got == problem })
	}
	assert.Contains(t, e.metrics(), "ixward_placement_instances_missing 1\n")
	assert.EqualValues(t, 1, must(e.demand()).Missing)
	assert.Contains(t, e.metrics(), `ixward_placement_contract_problems{problem="quota"} 1`)
}

func TestAStreamEndsWhenItIsReplacedOrItsKeyIsRevoked(t *testing.T) {
	e := running(t)
	open := func() pb.PlacementService_MemberClient {
		stream := must(e.client(e.members[0]).Member(t.Context()))
		must(answer(stream, nil)(contract()))
		return stream
	}
	end := func(stream pb.PlacementService_MemberClient) (orders *pb.MemberResponse, err error) {
		for err == nil {
			orders, err = stream.Recv()
		}
		return orders, err
	}
	older, newer := open(), open()
	refused[*pb.MemberResponse](t, codes.Aborted, "newer stream")(end(older))
	e.publish(-time.Hour, keytls.Own(e.members[0]))
	refused[*pb.MemberResponse](t, codes.PermissionDenied, "revoked")(end(newer))
	refused[*pb.MemberResponse](t, codes.Unavailable, "has expired")(answer(e.client(e.members[1]).Member(t.Context()))(contract()))
}

// The first round is seconds away, and by then finds an instance that has reported once silent.
func TestHeadersDoNotWaitForOrders(t *testing.T) {
	e := running(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	stream := must(e.client(e.host).Instance(ctx))
	require.NoError(t, stream.Send(instance('a')))
	assert.NotNil(t, must(stream.Header()))
}

func TestUnusableFilesAreNamed(t *testing.T) {
	for message, spoil := range map[string]func(*exchange){
		"not an unencrypted Ed25519 key": func(e *exchange) { e.write("placement.key", []byte("key")) },
		"open to every user":             func(e *exchange) { require.NoError(t, os.Chmod(filepath.Join(e.folder, "placement.key"), 0o644)) },
		"no certificate in PEM":          func(e *exchange) { e.write("ca.crt", nil) },
		"is damaged": func(e *exchange) {
			require.NoError(t, os.Mkdir(filepath.Join(e.folder, "placement"), 0o700))
			e.write("placement/directory", []byte("directory"))
		},
		"state must be a folder": func(e *exchange) { e.write("placement", nil) },
	} {
		e := newExchange(t)
		spoil(e)
		_, err := server.New(must(config.Load(filepath.Join(e.folder, "placement.yaml"))), nil)
		assert.ErrorContains(t, err, message)
	}
}
