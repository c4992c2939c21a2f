package charttest

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	corev1 "k8s.io/api/core/v1"
)

// Mount writes files to a folder as the kubelet does: each is a link through ..data, which one rename swaps.
func Mount[Content string | []byte](t *testing.T, folder string, files map[string]Content) {
	t.Helper()
	require.NoError(t, os.MkdirAll(folder, 0o755))
	version, err := os.MkdirTemp(folder, "..version")
	require.NoError(t, err)
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(version, name), []byte(content), 0o600))
		if err := os.Symlink(filepath.Join("..data", name), filepath.Join(folder, name)); !os.IsExist(err) {
			require.NoError(t, err)
		}
	}
	require.NoError(t, os.Symlink(filepath.Base(version), filepath.Join(folder, "..data_tmp")))
	require.NoError(t, os.Rename(filepath.Join(folder, "..data_tmp"), filepath.Join(folder, "..data")))
}

// Listen takes a free port on loopback for the length of the test.
func Listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

// MutualTLS has a gRPC server show a Secret's certificate, and demand one from the same CA.
func MutualTLS(t *testing.T, secret *corev1.Secret) grpc.ServerOption {
	t.Helper()
	certificate, err := tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"])
	require.NoError(t, err)
	return grpc.Creds(credentials.NewTLS(&tls.Config{
		MinVersion:   tls.VersionTLS13,
		Certificates: []tls.Certificate{certificate},
		ClientCAs:    Roots(t, secret),
		ClientAuth:   tls.RequireAndVerifyClientCert,
	}))
}

// Roots holds a Secret's CA.
func Roots(t *testing.T, secret *corev1.Secret) *x509.CertPool {
	t.Helper()
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(secret.Data["ca.crt"]))
	return roots
}
