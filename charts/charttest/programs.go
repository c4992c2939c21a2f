package charttest

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// Built is one of ixward's own programs, as `make test` builds it.
func Built(t *testing.T, name string) string {
	t.Helper()
	program := filepath.Join(cmp.Or(os.Getenv("CARGO_TARGET_DIR"), Path("target")), "debug", name)
	require.FileExists(t, program, "`make test` builds it")
	return program
}

// Project makes a folder of a projected volume, as the kubelet does. Each key that ends in .key is a new secret key,
// and the Secrets' other keys hold a word.
func Project(t *testing.T, volume corev1.Volume, config *corev1.ConfigMap) (folder string) {
	t.Helper()
	files := map[string]string{}
	for _, source := range volume.Projected.Sources {
		if source.Secret != nil {
			for _, item := range source.Secret.Items {
				if files[item.Path] = "secret"; filepath.Ext(item.Key) == ".key" {
					files[item.Path] = secretKey(t)
				}
			}
			continue
		}
		require.Equal(t, config.Name, source.ConfigMap.Name)
		for _, item := range source.ConfigMap.Items {
			require.Contains(t, config.Data, item.Key)
			files[item.Path] = config.Data[item.Key]
		}
		if len(source.ConfigMap.Items) == 0 {
			maps.Copy(files, config.Data)
		}
	}
	folder = t.TempDir()
	Mount(t, folder, files)
	return folder
}

func secretKey(t *testing.T) string {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

// RealOperators are flags that replace the examples' made-up keys and certificate, which the programs would refuse.
func RealOperators(t *testing.T) []string {
	t.Helper()
	flags := []string{"--set-literal", "partner.ca=" + Certificate(t)}
	for _, role := range []string{"exchange", "partner"} {
		flags = append(flags, "--set-literal", role+".rootKey="+PublicKey(t))
	}
	return flags
}

// PublicKey is a new one, in base64.
func PublicKey(t *testing.T) string {
	key, _, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	return base64.StdEncoding.EncodeToString(key)
}

// Certificate is a new CA's, in PEM.
func Certificate(t *testing.T) string {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = "test"
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}
