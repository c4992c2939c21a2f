package server

import (
	"net"

	"google.golang.org/grpc/credentials"

	"ixward/services/internal/connections"
	"ixward/services/internal/keys"
)

// limitedConnections counts a connection as a stranger's during its handshake, and then as its key's.
type limitedConnections struct {
	credentials.TransportCredentials
	most  func(keys.Key) int
	table connections.Table
}

func (l *limitedConnections) ServerHandshake(raw net.Conn) (net.Conn, credentials.AuthInfo, error) {
	counted := l.table.Add(raw)
	metered, lift := connections.LimitHandshake(counted)
	// It closes the connection if it fails.
	secured, info, err := l.TransportCredentials.ServerHandshake(metered)
	if err != nil {
		return nil, nil, err
	}
	lift()
	key := keys.Certified(info.(credentials.TLSInfo).State.PeerCertificates)
	counted.Assign(key, l.most(key))
	return secured, info, nil
}
