package server

import (
	"errors"
	"net"

	"google.golang.org/grpc/credentials"

	"ixward/services/internal/connections"
	"ixward/services/internal/keys"
)

// maxHandshakeBytes is several times what a true client sends. TLS would hold 256 KiB for each stranger.
const maxHandshakeBytes = 16 << 10

var errLongHandshake = errors.New("the handshake is longer than the limit of 16 KiB")

// limitedConnections counts a connection as a stranger's during its handshake, and then as its key's.
type limitedConnections struct {
	credentials.TransportCredentials
	most  func(keys.Key) int
	table connections.Table
}

func (l *limitedConnections) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	counted := l.table.Add(raw)
	metered := &handshakeConn{Conn: counted, left: maxHandshakeBytes}
	// It closes the connection if it fails.
	secured, info, err := l.TransportCredentials.ServerHandshake(metered)
	if err != nil {
		return nil, nil, err
	}
	metered.done = true
	key := keys.Certified(info.(credentials.TLSInfo).State.PeerCertificates)
	counted.Assign(key, l.most(key))
	return secured, info, nil
}

// handshakeConn limits what is read until done is set.
type handshakeConn struct {
	net.Conn
	left int
	done bool
}

func (c *handshakeConn) Read(into []byte) (int, error) {
	if c.done {
		return c.Conn.Read(into)
	}
	if c.left == 0 {
		return 0, errLongHandshake
	}
	count, err := c.Conn.Read(into[:min(len(into), c.left)])
	c.left -= count
	return count, err
}
