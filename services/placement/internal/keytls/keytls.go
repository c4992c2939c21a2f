// Package keytls is TLS in which each side is known by its Ed25519 key alone.
package keytls

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"os"
	"time"

	"ixward/services/internal/keys"
)

// Load reads a secret key, and gives it a self-signed certificate.
func Load(path string) (tls.Certificate, error) {
	secret, err := keys.ReadSecret(path)
	if err != nil {
		return tls.Certificate{}, err
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&0o006 != 0 {
		return tls.Certificate{}, fmt.Errorf("%s is open to every user: run `chmod o-rw` on it", path)
	}
	// Only the key counts, but a proxy in front of the registry may want a name and dates.
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "ixward-placement"}, NotBefore: time.Unix(0, 0), NotAfter: time.Unix(1<<36, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, secret.Public(), secret)
	return tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: secret}, err
}

// Own is the public key of what Load gave.
func Own(certificate tls.Certificate) keys.Key {
	return keys.Of(certificate.PrivateKey.(ed25519.PrivateKey))
}

// Server accepts only the clients whose keys pass admit.
func Server(own tls.Certificate, admit func(keys.Key) bool) *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{own},
		ClientAuth:   tls.RequireAnyClientCert,
		MinVersion:   tls.VersionTLS13,
		VerifyConnection: func(state tls.ConnectionState) error {
			if key := keys.Certified(state.PeerCertificates); key.IsZero() || !admit(key) {
				return errors.New("the client's key is neither a member's nor a filter host's")
			}
			return nil
		},
	}
}
