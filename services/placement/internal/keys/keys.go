// Package keys is TLS in which each side is known by its Ed25519 key alone.
package keys

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

// Key is a public key.
type Key [ed25519.PublicKeySize]byte

func (k Key) String() string { return base64.StdEncoding.EncodeToString(k[:]) }

// UnmarshalText reads base64. Its error does not quote the text, which may be a secret pasted by mistake.
func (k *Key) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(raw) != len(k) {
		return errors.New("not a public key: expected the 44 characters that `ixward key show` prints")
	}
	*k = Key(raw)
	return nil
}

// Load reads a secret key, and gives it a self-signed certificate.
func Load(path string) (tls.Certificate, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return tls.Certificate{}, err
	}
	if info, err := os.Stat(path); err == nil && info.Mode()&0o006 != 0 {
		return tls.Certificate{}, fmt.Errorf("%s is open to every user: run `chmod o-rw` on it", path)
	}
	var parsed any
	if block, _ := pem.Decode(bytes.TrimPrefix(text, []byte("\ufeff"))); block != nil {
		parsed, _ = x509.ParsePKCS8PrivateKey(block.Bytes)
	}
	secret, ok := parsed.(ed25519.PrivateKey)
	if !ok {
		return tls.Certificate{}, fmt.Errorf("%s: not an unencrypted Ed25519 key in PEM: make one with `ixward key new`", path)
	}
	// Only the key counts, but a proxy in front of the registry may want a name and dates.
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "ixward-placement"}, NotBefore: time.Unix(0, 0), NotAfter: time.Unix(1<<36, 0)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, secret.Public(), secret)
	return tls.Certificate{Certificate: [][]byte{certificate}, PrivateKey: secret}, err
}

// Own is the public key of what Load gave.
func Own(certificate tls.Certificate) Key {
	return Key(certificate.PrivateKey.(ed25519.PrivateKey)[ed25519.SeedSize:])
}

// Peer is the key that the other side of a connection showed.
func Peer(state tls.ConnectionState) (Key, bool) {
	if len(state.PeerCertificates) > 0 {
		if key, ok := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey); ok {
			return Key(key), true
		}
	}
	return Key{}, false
}

// Server accepts only the clients whose keys pass admit.
func Server(own tls.Certificate, admit func(Key) bool) *tls.Config {
	return &tls.Config{
		Certificates: []tls.Certificate{own},
		ClientAuth:   tls.RequireAnyClientCert,
		MinVersion:   tls.VersionTLS13,
		VerifyConnection: func(state tls.ConnectionState) error {
			if key, ok := Peer(state); !ok || !admit(key) {
				return errors.New("the client's key is neither a member's nor an instance's")
			}
			return nil
		},
	}
}
