package store

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	"golang.org/x/sync/errgroup"

	"ixward/services/registry/internal/store/db"
)

//go:embed migrations/*.sql
var migrations embed.FS

const (
	retryPause = 500 * time.Millisecond
	tick       = time.Second
)

// Run keeps the view up to date until ctx ends, through any number of outages. One replica at a time runs lead.
func (s *Store) Run(ctx context.Context, lead func(context.Context)) {
	for reported := ""; ; {
		err := s.session(ctx, lead)
		if ctx.Err() != nil {
			return
		}
		before := s.health.Swap(&Health{Err: err, LastOK: s.Health().LastOK})
		if before.Err == nil || err.Error() != reported {
			reported = err.Error()
			s.log.Warn("the database is unavailable: watchers are served from memory, and changes are refused", "error", err)
		}
		s.pool.Reset()
		Pause(ctx, retryPause)
	}
}

// Pause waits, unless ctx ends first.
func Pause(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}

func (s *Store) session(ctx context.Context, lead func(context.Context)) error {
	if err := s.migrate(ctx); err != nil {
		return err
	}
	conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	// The timeout frees the leader's lock if this replica vanishes.
	if _, err := conn.Exec(ctx, "SET idle_session_timeout = '20s'; LISTEN ixward_registry"); err != nil {
		return err
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	s.health.Store(&Health{LastOK: time.Now()})
	s.log.Info("the database is ready", "directory_version", s.Current().Publication.Directory.Version)

	group, ctx := errgroup.WithContext(ctx)
	changed := make(chan struct{}, 1)
	group.Go(func() error { return s.follow(ctx, changed) })
	group.Go(func() error {
		for leading := false; ; {
			won, err := s.check(ctx, conn)
			if err != nil {
				return err
			}
			if won && !leading {
				leading = true
				group.Go(func() error { lead(ctx); return nil })
				group.Go(func() error { s.expirePathHealth(ctx); return nil })
			}
			if err := listen(ctx, conn, changed); err != nil {
				return err
			}
		}
	})
	return group.Wait()
}

func (s *Store) migrate(ctx context.Context) error {
	if err := s.pool.Ping(ctx); err != nil {
		return err
	}
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, stdlib.OpenDB(*s.pool.Config().ConnConfig), files, goose.WithSessionLocker(locker))
	if err != nil {
		return err
	}
	defer provider.Close()
	if _, err := provider.Up(ctx); err != nil {
		return fmt.Errorf("cannot migrate the database: %w", err)
	}
	return nil
}

// settle makes the database this operator's, under its present root key, and no older than what watchers were given.
func (s *Store) settle(ctx context.Context) error {
	err := s.write(ctx, Registry, func(tx *Tx) error {
		if role := s.Operator.Side.String(); tx.State.Role == "" {
			tx.touched = true
			if err := tx.SetRole(ctx, role); err != nil {
				return err
			}
		} else if tx.State.Role != role {
			return fmt.Errorf("the database is the %s's, and this registry is the %s's", tx.State.Role, role)
		}
		stored, err := tx.Publication(ctx)
		if err != nil {
			return err
		}
		next := stored.Endorse()
		// What is in memory may be under a root key that has since been succeeded, and then it is not needed.
		if merged, err := next.Merge(s.Current().Publication.Proto(), nil); err == nil {
			next = merged
		}
		return tx.Publish(ctx, next)
	})
	if err == nil {
		_, err = s.refresh(ctx, true)
	}
	return err
}

// check shows that the connection works, and says whether it holds the leader's lock.
func (s *Store) check(ctx context.Context, conn *pgx.Conn) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	leads, err := db.New(conn).TryToLead(ctx)
	if err == nil {
		s.health.Store(&Health{LastOK: time.Now()})
	}
	return leads, err
}

// listen passes on notifications for one tick. The tick counts as one, since a restore sends none.
func listen(ctx context.Context, conn *pgx.Conn, changed chan<- struct{}) error {
	ctx, cancel := context.WithTimeout(ctx, tick)
	defer cancel()
	for ctx.Err() == nil {
		if _, err := conn.WaitForNotification(ctx); err != nil && !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return err
		}
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	return nil
}

func (s *Store) follow(ctx context.Context, changed <-chan struct{}) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		}
		start := time.Now()
		if _, err := s.refresh(ctx, false); err != nil {
			return err
		}
		// Lets a burst of changes gather, so that loading takes a small share of the time.
		Pause(ctx, min(2*time.Since(start), 100*time.Millisecond))
	}
}
