// Package ports gives tests an address for a server that starts later, or more than once.
package ports

import (
	"net/netip"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Reserve keeps a port of 127.0.0.1 until the test ends, with a socket that is bound and never listens. Linux then
// gives the port to nobody who asks for a free one, but lets a server that sets SO_REUSEADDR listen on it.
func Reserve(t testing.TB) netip.AddrPort {
	t.Helper()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, syscall.Close(socket)) })
	require.NoError(t, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	loopback := [4]byte{127, 0, 0, 1}
	require.NoError(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: loopback}))
	bound, err := syscall.Getsockname(socket)
	require.NoError(t, err)
	return netip.AddrPortFrom(netip.AddrFrom4(loopback), uint16(bound.(*syscall.SockaddrInet4).Port))
}
