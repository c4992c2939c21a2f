package store

import (
	"math"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/services/registry/internal/pgtest"
	"ixward/services/registry/internal/store/db"
)

func TestASearchFindsTheSameWithTheManualsIndexAndAfterARestore(t *testing.T) {
	f := newFixture(t, `INSERT INTO audit_events (actor, action, asn, detail)
		SELECT 'NOC', 'key.revoke', 1, unnest(ARRAY['100% lost', '100 lost', 'a_b', 'a-b', 'c:\'])`)
	search := func() {
		for text, want := range map[string]int{"": 5, "noc key.rev": 5, "0% l": 1, "a_b": 1, `\`: 1, "lost": 2, "none": 0} {
			rows, err := f.AuditEvents(t.Context(), db.ListAuditEventsParams{Before: math.MaxInt64, Everyone: true, Most: 10, Search: text})
			require.NoError(t, err)
			assert.Len(t, rows, want, text)
		}
	}
	search()

	manual, err := os.ReadFile("../../../../docs/registry.md")
	require.NoError(t, err)
	index := regexp.MustCompile(`(?s)(CREATE EXTENSION .*?);\n(CREATE INDEX .*?gin \((.*?) gin_trgm_ops\));`).FindStringSubmatch(string(manual))
	require.NotNil(t, index)
	queries, err := os.ReadFile("queries.sql")
	require.NoError(t, err)
	assert.True(t, strings.Contains(string(queries), index[3]+" LIKE "), "the search cannot use the manual's index")
	require.NoError(t, pgtest.Exec(f.url, index[1], index[2]))
	backup, err := postgres.Dump(f.url)
	require.NoError(t, err)
	require.NoError(t, postgres.Restore(backup, f.url))
	f.pool.Reset()
	search()
}
