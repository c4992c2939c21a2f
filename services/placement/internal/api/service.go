// Package api runs the rounds, and connects them to agents and instances over gRPC.
package api

import (
	"context"
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	pb "ixward/proto/go/placement/v1"
	"ixward/services/internal/keys"
	"ixward/services/placement/internal/plan"
	"ixward/services/placement/internal/rounds"
	"ixward/services/placement/internal/upstream"
)

// Service is safe for concurrent use.
type Service struct {
	pb.UnsafePlacementServiceServer
	pb.UnsafeDemandServiceServer
	registry *upstream.Registry
	metrics  metrics
	log      *slog.Logger
	// A *rate.Limiter for each member, by position. It outlives the streams, so that opening more earns nothing.
	paces sync.Map

	mutex   sync.Mutex
	rounds  *rounds.Rounds
	filters map[string]*pb.Filter
	reports map[uint32]reported
	// Each instance's last report.
	instances map[string]*pb.InstanceRequest
	// The open stream of each member, by position, and of each instance, by ID.
	sessions map[any]*session
	latest   *round
}

// round never changes. A stream that is slow skips rounds, so nothing queues.
type round struct {
	rounds.Orders
	filters    map[string]*pb.Filter
	reports    map[uint32]reported
	instances  map[string]*pb.InstanceRequest
	superseded chan struct{}
}

// New makes a service that gives orders once Run is called.
func New(alpha float64, registry *upstream.Registry, registerer prometheus.Registerer, log *slog.Logger) (*Service, error) {
	planner, err := plan.New(alpha)
	if err != nil {
		return nil, err
	}
	return &Service{
		registry: registry, metrics: newMetrics(registerer), log: log,
		rounds: rounds.New(time.Now(), planner, policy{registry}), filters: map[string]*pb.Filter{}, sessions: map[any]*session{},
		reports: map[uint32]reported{}, instances: map[string]*pb.InstanceRequest{}, latest: &round{superseded: make(chan struct{})},
	}, nil
}

// Admits says whether a key may connect.
func (s *Service) Admits(key keys.Key) bool {
	list := s.registry.List()
	_, member := list.Positions[key]
	return member || list.HostKeys[key]
}

// Run makes a round each second until ctx ends. It starts once there is a directory, and calls ready after each.
func (s *Service) Run(ctx context.Context, ready func()) {
	var recording sync.WaitGroup
	defer recording.Wait()
	recording.Go(func() { s.record(ctx) })
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		// No instance can join without a directory, so the time to hear them starts with it.
		if s.registry.List().Version > 0 {
			s.round()
			ready()
		}
	}
}

func (s *Service) round() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	now := time.Now()
	orders, ok := s.rounds.Round(now)
	if !ok {
		return
	}
	for id, filter := range s.filters {
		_, live := orders.Grants[id]
		if _, known := s.latest.filters[id]; live && !known {
			s.log.Info("an instance joined", "instance", id, "endpoint", filter.Endpoint)
		}
		if !live {
			s.log.Warn("an instance is gone, so any slices on it move", "instance", id, "endpoint", filter.Endpoint)
			delete(s.filters, id)
			delete(s.instances, id)
		}
	}
	previous := s.latest
	s.latest = &round{orders, maps.Clone(s.filters), maps.Clone(s.reports), maps.Clone(s.instances), make(chan struct{})}
	close(previous.superseded)
	s.metrics.record(s.latest, time.Since(now))
}

func (s *Service) current() *round {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.latest
}
