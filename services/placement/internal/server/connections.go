package server

import (
	"net"
	"slices"
	"sync"

	"google.golang.org/grpc/credentials"

	"ixward/services/internal/keys"
)

// limitedConnections closes a key's oldest connection when it has too many. Refusing the newest would let dead ones
// lock out live ones.
type limitedConnections struct {
	credentials.TransportCredentials
	most func(keys.Key) int

	mutex sync.Mutex
	// Oldest first.
	open map[keys.Key][]*connection
}

type connection struct {
	net.Conn
	key   keys.Key
	among *limitedConnections
}

func (l *limitedConnections) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secured, info, err := l.TransportCredentials.ServerHandshake(raw)
	if err != nil {
		return nil, nil, err
	}
	added := &connection{secured, keys.Certified(info.(credentials.TLSInfo).State.PeerCertificates), l}
	if oldest := l.add(added); oldest != nil {
		_ = oldest.Close() // It is closed even if its peer cannot be told.
	}
	return added, info, nil
}

// add gives the connection that has to make way, if any.
func (l *limitedConnections) add(c *connection) (oldest *connection) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	own := slices.Concat(l.open[c.key], []*connection{c})
	if len(own) > l.most(c.key) {
		oldest, own = own[0], own[1:]
	}
	l.open[c.key] = own
	return oldest
}

func (l *limitedConnections) remove(c *connection) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.open[c.key] = slices.DeleteFunc(l.open[c.key], func(each *connection) bool { return each == c }); len(l.open[c.key]) == 0 {
		delete(l.open, c.key)
	}
}

func (c *connection) Close() error {
	c.among.remove(c)
	return c.Conn.Close()
}
