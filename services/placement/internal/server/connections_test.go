package server

import (
	"crypto/tls"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/credentials"

	"ixward/services/internal/connections"
)

func TestTheOldestHandshakeGivesWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limited := &limitedConnections{TransportCredentials: credentials.NewTLS(&tls.Config{})}
		failed := make(chan int, connections.MaxStrangers+1)
		for number := range cap(failed) {
			require.Empty(t, failed)
			silent, accepted := net.Pipe()
			defer silent.Close()
			go func() {
				if _, _, err := limited.ServerHandshake(accepted); err != nil {
					failed <- number
				}
			}()
			synctest.Wait()
		}
		require.Len(t, failed, 1)
		require.Equal(t, 0, <-failed)
	})
}

func TestALongHandshakeIsCutShort(t *testing.T) {
	limited := &limitedConnections{TransportCredentials: credentials.NewTLS(&tls.Config{})}
	stranger, accepted := net.Pipe()
	defer stranger.Close()
	protocols := slices.Repeat([]string{strings.Repeat("x", 255)}, connections.MaxHandshakeBytes/255)
	go func() { _ = tls.Client(stranger, &tls.Config{ServerName: "a", NextProtos: protocols}).Handshake() }()
	_, _, err := limited.ServerHandshake(accepted)
	require.ErrorIs(t, err, connections.ErrLongHandshake)
}
