// Package api runs the rounds, and connects them to agents and instances over gRPC.
package api

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	pb "ixward/proto/go/placement/v1"
	"ixward/services/placement/internal/config"
	"ixward/services/placement/internal/keys"
	"ixward/services/placement/internal/members"
	"ixward/services/placement/internal/plan"
	"ixward/services/placement/internal/rounds"
)

// Service is safe for concurrent use.
type Service struct {
	pb.UnsafePlacementServiceServer
	instanceKeys []keys.Key
	members      *members.Follower
	metrics      metrics
	log          *slog.Logger

	mutex   sync.Mutex
	rounds  *rounds.Rounds
	filters map[string]*pb.Filter
	// The open stream of each member, by position, and of each instance, by ID.
	sessions map[any]*session
	latest   *round
}

// round never changes. A stream that is slow skips rounds, so nothing queues.
type round struct {
	rounds.Orders
	filters    map[string]*pb.Filter
	superseded chan struct{}
}

// New makes a service that gives orders once Run is called.
func New(c config.Config, follower *members.Follower, registerer prometheus.Registerer, log *slog.Logger) (*Service, error) {
	planner, err := plan.New(c.Alpha)
	if err != nil {
		return nil, err
	}
	quota := func(member uint32) rounds.Quota { return c.QuotaOf(follower.List().ASNs[member]) }
	return &Service{
		instanceKeys: c.InstanceKeys, members: follower, metrics: newMetrics(registerer), log: log,
		rounds: rounds.New(time.Now(), planner, quota), filters: map[string]*pb.Filter{}, sessions: map[any]*session{},
		latest: &round{superseded: make(chan struct{})},
	}, nil
}

// Admits says whether a key may connect.
func (s *Service) Admits(key keys.Key) bool {
	_, member := s.members.List().Positions[key]
	return member || slices.Contains(s.instanceKeys, key)
}

// Run makes a round each second until ctx ends. It calls ready after each one while there is a directory.
func (s *Service) Run(ctx context.Context, ready func()) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		s.round()
		if s.members.List().Version > 0 {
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
		}
	}
	previous := s.latest
	s.latest = &round{orders, maps.Clone(s.filters), make(chan struct{})}
	close(previous.superseded)
	s.metrics.record(s.latest, time.Since(now))
}

func (s *Service) current() *round {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.latest
}
