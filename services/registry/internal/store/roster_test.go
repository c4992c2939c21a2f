package store

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/services/registry/internal/directory"
)

func TestAPortKeepsItsNewestKeysAndAnyThatIsListed(t *testing.T) {
	aged := func(hours int) directory.Key { return directory.Key{byte(hours >> 8), byte(hours), 31: 1} }
	listed, others, removed, current := aged(keptKeys+5), directory.Key{7}, directory.Key{8}, directory.Key{9}
	f := newFixture(t, "INSERT INTO members (asn, name) VALUES (1, '')",
		fmt.Sprintf(`INSERT INTO ports (asn, addresses, macs, key) VALUES (1, '{192.0.2.1}', '{}', '\x%x'), (1, '{192.0.2.2}', '{}', NULL)`, current[:]),
		fmt.Sprintf(`INSERT INTO former_keys VALUES ('\x%x', 1, 2, 'epoch'), ('\x%x', 1, NULL, 'epoch')`, others[:], removed[:]),
		fmt.Sprintf(`INSERT INTO former_keys SELECT int2send(n::smallint) || '\x%060x'::bytea, 1, 1, now() - n * interval '1 hour'
			FROM generate_series(1, %d) AS n`, 1, keptKeys+10))
	published := directory.Directory{
		Version: 1, Settings: directory.Settings{RouteServerASN: 64496}, Width: 1,
		Members: []directory.Member{{Port: directory.Port{ASN: 1, Key: listed, Addresses: []netip.Addr{netip.MustParseAddr("192.0.2.1")}}}},
	}
	for _, side := range directory.Sides {
		published.Servers[side][0] = directory.Server{Key: directory.Key{2, byte(side)}, Endpoint: fmt.Sprintf("rs.%s.example:443", side)}
	}
	stored := f.Current().Publication.Proto()
	stored.Directory = published.Encode()
	require.NoError(t, f.change(func(tx *Tx) error {
		return tx.putDocument(t.Context(), publication, encoded(directory.Marshal(stored)))
	}))

	port := *f.latest().PortByKey(current)
	require.NoError(t, f.change(func(tx *Tx) error { return tx.ReplaceKey(t.Context(), &port, directory.Key{10}, true) }))
	former := f.latest().Former
	assert.Len(t, former, keptKeys+3)
	for _, key := range []directory.Key{current, aged(keptKeys - 1), listed, others, removed} {
		assert.Contains(t, former, key)
	}
}
