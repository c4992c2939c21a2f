package store

import (
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/pgtest"
)

var postgres *pgtest.Server

func TestMain(m *testing.M) {
	var err error
	if postgres, err = pgtest.New(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer postgres.Close()
	m.Run()
}

// fixture is a store over a new database, with nothing running beside the test.
type fixture struct {
	*Store
	t   *testing.T
	url string
}

func newFixture(t *testing.T, statements ...string) fixture {
	url, err := postgres.Database()
	require.NoError(t, err)
	root := directory.NewSigner(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	s, err := New(url, directory.Operator{Side: directory.Exchange, Signer: root, Peer: directory.Key{1}}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	t.Cleanup(s.Close)
	require.NoError(t, s.migrate(t.Context()))
	require.NoError(t, pgtest.Exec(url, statements...))
	s.health.Store(&Health{})
	return fixture{s, t, url}
}

func (f fixture) change(change func(*Tx) error) error {
	return f.Write(f.t.Context(), "test", func(tx *Tx) error {
		tx.touched = true
		return change(tx)
	})
}

func (f fixture) latest() *View {
	view, err := f.refresh(f.t.Context(), true)
	require.NoError(f.t, err)
	return view
}
