package front

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"os"
	"path/filepath"
	"time"
)

const certificateLife = 90 * 24 * time.Hour

// SelfSign writes a new tls.crt and tls.key in a folder.
func SelfSign(folder string, names ...string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "ixward lab"}, DNSNames: names,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(certificateLife),
	}
	public, publicErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	secret, secretErr := x509.MarshalPKCS8PrivateKey(key)
	write := func(name, label string, der []byte) error {
		return os.WriteFile(filepath.Join(folder, name), pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der}), 0o600)
	}
	err = errors.Join(
		publicErr,
		secretErr,
		os.MkdirAll(folder, 0o700),
		write("tls.crt", "CERTIFICATE", public),
		write("tls.key", "PRIVATE KEY", secret),
	)
	return tls.Certificate{Certificate: [][]byte{public}, PrivateKey: key}, err
}
