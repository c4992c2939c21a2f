package connections

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyTheHandshakeIsLimited(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{"a"}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	chain := func(size int) []tls.Certificate {
		return []tls.Certificate{{Certificate: slices.Repeat([][]byte{certificate}, size/len(certificate)+1), PrivateKey: private}}
	}
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	listener := Listener(inner, &tls.Config{
		Certificates: chain(0), ClientAuth: tls.RequestClientCert, CurvePreferences: []tls.CurveID{tls.X25519MLKEM768},
	})
	defer listener.Close()

	// One that says nothing holds up no other.
	silent, err := net.Dial("tcp", inner.Addr().String())
	require.NoError(t, err)
	defer silent.Close()

	data := make([]byte, 2*MaxHandshakeBytes)
	for size, want := range map[int]error{10 << 10: nil, MaxHandshakeBytes: ErrLongHandshake} {
		raw, err := net.Dial("tcp", inner.Addr().String())
		require.NoError(t, err)
		defer raw.Close()
		client := tls.Client(raw, &tls.Config{InsecureSkipVerify: true, Certificates: chain(size)})
		go func() { _, _ = client.Write(data) }()
		conn, err := listener.Accept()
		require.NoError(t, err)
		defer conn.Close()
		_, err = io.ReadFull(conn, make([]byte, len(data)))
		require.ErrorIs(t, err, want)
	}

	require.NoError(t, listener.Close())
	_, err = listener.Accept()
	require.ErrorIs(t, err, net.ErrClosed)
}
