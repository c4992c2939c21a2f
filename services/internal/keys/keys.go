// Package keys reads the Ed25519 keys that `ixward key` makes.
package keys

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ixward/services/internal/files"
)

// Key is a public key. The zero value stands for none.
type Key [ed25519.PublicKeySize]byte

// Parse reads the 32 raw bytes.
func Parse(raw []byte) (Key, error) {
	if len(raw) != len(Key{}) || Key(raw).IsZero() {
		return Key{}, errors.New("a key must be the 32 bytes of an Ed25519 public key")
	}
	return Key(raw), nil
}

// Of is the public half of a secret key.
func Of(secret ed25519.PrivateKey) Key { return Key(secret[ed25519.SeedSize:]) }

// Certified is the key in the first certificate of a chain, or none if that is not Ed25519.
func Certified(chain []*x509.Certificate) Key {
	if len(chain) > 0 {
		if key, ok := chain[0].PublicKey.(ed25519.PublicKey); ok {
			return Key(key)
		}
	}
	return Key{}
}

// IsZero says that there is no key.
func (k Key) IsZero() bool { return k == Key{} }

// Bytes is the raw key, or nil for none.
func (k Key) Bytes() []byte {
	if k.IsZero() {
		return nil
	}
	return k[:]
}

// Compare orders keys by their bytes.
func (k Key) Compare(other Key) int { return slices.Compare(k[:], other[:]) }

func (k Key) String() string { return base64.StdEncoding.EncodeToString(k[:]) }

// UnmarshalText reads base64. Its error does not quote the text, which may be a secret pasted by mistake.
func (k *Key) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(string(text)))
	if err == nil {
		*k, err = Parse(raw)
	}
	if err != nil {
		return errors.New("not a public key: expected the 44 characters that `ixward key show` prints")
	}
	return nil
}

// ReadSecret reads a file of PKCS#8 in PEM.
func ReadSecret(path string) (ed25519.PrivateKey, error) {
	text, err := files.ReadPEM(path)
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(text); block != nil {
		key, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if secret, ok := key.(ed25519.PrivateKey); ok {
			return secret, nil
		}
	}
	return nil, fmt.Errorf("%s: not an unencrypted Ed25519 key in PEM: make one with `ixward key new`", path)
}
