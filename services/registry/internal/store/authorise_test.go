package store

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/irr"
	"ixward/services/registry/internal/pgtest"
	"ixward/services/registry/internal/roster"
)

func (f fixture) importOrigins(asn uint32, origins ...uint32) error {
	return f.change(func(tx *Tx) error {
		_, err := tx.ReplaceIRR(f.t.Context(), asn, irr.Data{Origins: origins})
		return err
	})
}

// importROAs gives each AS that many.
func (f fixture) importROAs(counts map[uint32]int) {
	roas := map[uint32][]irr.Range{}
	for asn, count := range counts {
		for index := range count {
			prefix := netip.PrefixFrom(netip.AddrFrom4([4]byte{byte(asn), byte(index >> 8), byte(index)}), 24)
			roas[asn] = append(roas[asn], irr.Range{Prefix: prefix, MinLength: 24, MaxLength: 24})
		}
	}
	require.NoError(f.t, f.change(func(tx *Tx) error {
		_, err := tx.ReplaceROAs(f.t.Context(), roas)
		return err
	}))
}

func (f fixture) expectRanges(want map[uint32]int, unfit ...uint32) {
	f.t.Helper()
	claims, got := f.latest().Claims[directory.Exchange], map[uint32]int{}
	for asn, data := range claims.Prefixes {
		got[asn] = len(data.Ranges)
	}
	assert.Equal(f.t, want, got)
	assert.ElementsMatch(f.t, unfit, claims.Unfit)
}

func TestTheLargestASSetGivesWay(t *testing.T) {
	f := newFixture(t, "INSERT INTO members (asn, name) SELECT generate_series(1, 3), ''")
	// About 1,000 ranges.
	f.prefixRoom = 14_200
	require.NoError(t, f.importOrigins(1, 100))
	require.NoError(t, f.importOrigins(2, 100, 101))
	f.importROAs(map[uint32]int{3: 1, 100: 400, 101: 100})
	f.expectRanges(map[uint32]int{1: 400, 2: 500, 3: 1})

	require.ErrorContains(t, f.importOrigins(3, 100, 101), "no room for the prefixes of AS3")
	f.expectRanges(map[uint32]int{1: 400, 2: 500, 3: 1})

	f.importROAs(map[uint32]int{3: 2, 100: 400, 101: 300})
	f.expectRanges(map[uint32]int{1: 400, 3: 2}, 2)

	// It returns when another leaves it room, and goes when a smaller one needs that.
	require.NoError(t, f.importOrigins(1, 102))
	f.expectRanges(map[uint32]int{1: 0, 2: 700, 3: 2})
	require.NoError(t, f.importOrigins(1, 100))
	f.expectRanges(map[uint32]int{1: 400, 3: 2}, 2)
	removal := &roster.Plan{Changes: []*pb.Change{{Kind: roster.Removed, Asn: 1}}, RemovedMembers: []uint32{1}}
	require.NoError(t, f.change(func(tx *Tx) error { return tx.Apply(t.Context(), f.latest(), removal) }))
	f.expectRanges(map[uint32]int{2: 700, 3: 2})
}

func TestPrefixesFromBeforeTheLimitStayAndCount(t *testing.T) {
	f := newFixture(t, "INSERT INTO members (asn, name) SELECT generate_series(1, 2), ''")
	require.NoError(t, f.importOrigins(1, 100))
	f.importROAs(map[uint32]int{100: 600})
	require.NoError(t, pgtest.Exec(f.url, "ALTER TABLE members DROP prefix_bytes, DROP revoked_keys", "ALTER TABLE ports DROP key_changes",
		"DELETE FROM goose_db_version WHERE version_id = 6"))
	require.NoError(t, f.migrate(t.Context()))
	f.expectRanges(map[uint32]int{1: 600, 2: 0})
	f.prefixRoom = 14_200
	require.ErrorContains(t, f.importOrigins(2, 100), "no room")
}
