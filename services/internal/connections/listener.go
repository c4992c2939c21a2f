package connections

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

const handshakeTimeout = 10 * time.Second

// Listener accepts each connection as a *tls.Conn over a *Conn of a new table. It runs the handshakes itself, since
// net/http does not say when one ends. A connection whose handshake failed is accepted too, and repeats the error.
func Listener(inner net.Listener, config *tls.Config) net.Listener {
	ctx, stop := context.WithCancel(context.Background())
	l := &listener{Listener: inner, config: config, ready: make(chan accepted), closed: ctx.Done(), stop: stop}
	go l.run(ctx)
	return l
}

type listener struct {
	net.Listener
	config *tls.Config
	table  Table
	ready  chan accepted
	closed <-chan struct{}
	stop   func()
}

type accepted struct {
	conn net.Conn
	err  error
}

func (l *listener) run(ctx context.Context) {
	for ctx.Err() == nil {
		raw, err := l.Listener.Accept()
		if err != nil {
			// The caller decides whether to try again, and when.
			l.offer(accepted{err: err})
			continue
		}
		limited, lift := LimitHandshake(raw)
		go l.handshake(ctx, tls.Server(l.table.Add(limited), l.config), lift)
	}
}

func (l *listener) handshake(ctx context.Context, conn *tls.Conn, lift func()) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	if conn.HandshakeContext(ctx) == nil {
		lift()
	}
	if !l.offer(accepted{conn: conn}) {
		_ = conn.Close() // Nobody is left to tell.
	}
}

func (l *listener) offer(next accepted) (taken bool) {
	select {
	case l.ready <- next:
		return true
	case <-l.closed:
		return false
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case next := <-l.ready:
		return next.conn, next.err
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.stop()
	return l.Listener.Close()
}
