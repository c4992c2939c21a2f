package connections

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
)

type numbered struct {
	net.Conn
	number int
	closed *[]int
}

func (n numbered) Close() error {
	*n.closed = append(*n.closed, n.number)
	return nil
}

func TestOnlyAPartysOwnOldestGivesWay(t *testing.T) {
	var table Table
	var all []*Conn
	var closed []int
	add := func() *Conn {
		all = append(all, table.Add(numbered{number: len(all), closed: &closed}))
		return all[len(all)-1]
	}
	add().Assign("member", 2)
	add().Assign("member", 2)
	for range MaxStrangers {
		add()
	}
	assert.Empty(t, closed)
	add().Assign("member", 2)
	assert.Equal(t, []int{2, 0}, closed)

	// Neither one that is closed nor one that is another's changes hands.
	all[2].Assign("member", 2)
	all[1].Assign("other", 1)
	assert.Equal(t, []any{nil, "member", 2}, []any{all[2].Party(), all[1].Party(), len(closed)})
	for _, each := range all {
		assert.NoError(t, each.Close())
	}
	assert.Empty(t, table.byParty)
}
