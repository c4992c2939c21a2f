package cosign

import (
	"maps"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/irr"
)

func TestAListWithNoRoomToGrowKeepsWhatItHad(t *testing.T) {
	span := func(from, to byte) irr.Data {
		data := irr.Data{Origins: []uint32{1}}
		for ; from < to; from++ {
			data.Ranges = append(data.Ranges, irr.Range{Prefix: netip.PrefixFrom(netip.AddrFrom4([4]byte{10, from}), 24), MinLength: 24, MaxLength: 24})
		}
		return data
	}
	// 1 is the largest and stays as it is. 2 swells and withdraws a range, 3 grows a little, and 4 is new.
	previous := map[uint32]irr.Data{1: span(0, 100), 2: span(0, 10), 3: span(0, 10)}
	claimed := map[uint32]irr.Data{1: span(0, 100), 2: span(1, 90), 3: span(0, 12), 4: span(0, 50)}
	want := map[uint32]irr.Data{1: span(0, 100), 2: span(1, 10), 3: span(0, 12)}
	// The second round shows that the result is stable.
	for range 2 {
		agreed := maps.Clone(claimed)
		assert.ElementsMatch(t, []uint32{2, 4}, holdGrowth(agreed, previous, directory.EncodedSize(span(0, 150))))
		assert.Equal(t, want, agreed)
		previous = agreed
	}
}
