// Package connections bounds a server's open connections by whose they are. Past a limit the oldest is closed, since
// refusing the newest would let dead ones lock out live ones.
package connections

import (
	"container/list"
	"net"
	"sync"
)

// MaxStrangers bounds the connections that are not yet known to be anyone's.
const MaxStrangers = 4096

// Table is safe for concurrent use. The zero value is ready.
type Table struct {
	mutex sync.Mutex
	// A *Conn for each, oldest first. The strangers' are under nil.
	byParty map[any]*list.List
}

// Conn is counted until it is closed.
type Conn struct {
	net.Conn
	table *Table
	party any
	// Nil once it is closed.
	place *list.Element
}

// Add counts a new connection as a stranger's.
func (t *Table) Add(raw net.Conn) *Conn {
	c := &Conn{Conn: raw, table: t}
	t.mutex.Lock()
	oldest := c.join(nil, MaxStrangers)
	t.mutex.Unlock()
	oldest.giveWay()
	return c
}

// Assign gives a stranger's connection for good to a party, which may have that many.
func (c *Conn) Assign(party any, most int) {
	var oldest *Conn
	c.table.mutex.Lock()
	if c.party == nil && c.place != nil {
		c.leave()
		oldest = c.join(party, most)
	}
	c.table.mutex.Unlock()
	oldest.giveWay()
}

// Party is nil for a stranger.
func (c *Conn) Party() any {
	c.table.mutex.Lock()
	defer c.table.mutex.Unlock()
	return c.party
}

// Close implements net.Conn.
func (c *Conn) Close() error {
	c.table.mutex.Lock()
	c.leave()
	c.table.mutex.Unlock()
	return c.Conn.Close()
}

// join gives the connection that has lost its place to this one, if any.
func (c *Conn) join(party any, most int) (oldest *Conn) {
	if c.table.byParty == nil {
		c.table.byParty = map[any]*list.List{}
	}
	own := c.table.byParty[party]
	if own == nil {
		own = list.New()
		c.table.byParty[party] = own
	}
	if c.party, c.place = party, own.PushBack(c); own.Len() > most {
		oldest = own.Front().Value.(*Conn)
		oldest.leave()
	}
	return oldest
}

func (c *Conn) leave() {
	if c.place == nil {
		return
	}
	own := c.table.byParty[c.party]
	own.Remove(c.place)
	if c.place = nil; own.Len() == 0 {
		delete(c.table.byParty, c.party)
	}
}

func (c *Conn) giveWay() {
	if c != nil {
		_ = c.Conn.Close() // It fails only if it is closed already.
	}
}
