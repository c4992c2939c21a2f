// Package store keeps a registry's records in PostgreSQL, and a view of them in memory that outlasts an outage.
package store

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"ixward/services/registry/internal/cosign"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/store/db"
)

// patience is how long the database may take over something trivial before it counts as down.
const patience = 5 * time.Second

// ErrUnavailable says that the database is needed and is not there.
var ErrUnavailable = errors.New("the registry's database is unavailable")

// Health is whether the database works.
type Health struct {
	Err    error
	LastOK time.Time
}

// Store is safe for concurrent use, and any number of them can share a database.
type Store struct {
	Operator directory.Operator
	Prefixes cosign.PrefixReader

	pool   *pgxpool.Pool
	log    *slog.Logger
	health atomic.Pointer[Health]
	view   atomic.Pointer[View]
	// Each admits one at a time. Writers that queued in the database instead would take every connection.
	writing, loading chan struct{}
	published        atomic.Pointer[document[*directory.Publication]]
	memo             cosign.Memo
	// maxUnmergedBytes, but for tests.
	prefixRoom int
}

// New does not connect: Run does.
func New(url string, operator directory.Operator, log *slog.Logger) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's error can quote the password.
		return nil, errors.New("the database URL or a PG* variable is malformed, or names a file that cannot be read")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = patience
	}
	config.ConnConfig.RuntimeParams["application_name"] = "ixward-registry"
	// A replica that vanishes in the middle of a change must not keep the others' lock.
	config.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = "60s"
	pool, err := pgxpool.NewWithConfig(context.Background(), config)
	if err != nil {
		return nil, err
	}
	empty, err := directory.Open(nil, operator)
	if err != nil {
		return nil, err
	}
	s := &Store{Operator: operator, pool: pool, log: log, prefixRoom: maxUnmergedBytes, writing: make(chan struct{}, 1), loading: make(chan struct{}, 1)}
	s.health.Store(&Health{Err: errors.New("not connected yet")})
	s.published.Store(&document[*directory.Publication]{value: empty})
	s.view.Store((&View{Publication: empty}).finish(&s.memo))
	return s, nil
}

// Close waits for the connections in use.
func (s *Store) Close() { s.pool.Close() }

// Health is at most a few seconds old.
func (s *Store) Health() Health { return *s.health.Load() }

// Queries is for reads, and for writes that are neither audited nor in the view.
func (s *Store) Queries() (*db.Queries, error) {
	if s.Health().Err != nil {
		return nil, ErrUnavailable
	}
	return db.New(s.pool), nil
}

// Current is the view in memory, which may lag a little.
func (s *Store) Current() *View { return s.view.Load() }

// Fresh is a view with every change committed so far, or the last one if the database is down. It fails only if
// there has never been one.
func (s *Store) Fresh(ctx context.Context) (*View, error) {
	if s.Health().Err == nil {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if view, err := s.refresh(ctx, false); err == nil {
			return view, nil
		}
	}
	if view := s.Current(); view.Loaded() {
		return view, nil
	}
	return nil, ErrUnavailable
}

func acquire(ctx context.Context, turn chan struct{}) (release func(), err error) {
	select {
	case turn <- struct{}{}:
		return func() { <-turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
