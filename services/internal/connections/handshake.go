package connections

import (
	"errors"
	"net"
)

// MaxHandshakeBytes has room for a post-quantum hello, sent twice, and 10 KiB of certificates. TLS would hold 256 KiB
// for each stranger.
const MaxHandshakeBytes = 16 << 10

// ErrLongHandshake is what a read past MaxHandshakeBytes gives.
var ErrLongHandshake = errors.New("the handshake is longer than the limit of 16 KiB")

// LimitHandshake limits what is read until lift is called, which must not be during a read.
func LimitHandshake(raw net.Conn) (limited net.Conn, lift func()) {
	c := &handshakeConn{Conn: raw, left: MaxHandshakeBytes}
	return c, func() { c.done = true }
}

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
		return 0, ErrLongHandshake
	}
	count, err := c.Conn.Read(into[:min(len(into), c.left)])
	c.left -= count
	return count, err
}
