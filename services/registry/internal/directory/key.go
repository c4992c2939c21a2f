// Package directory is the signed format as its signers need it: the rules that verifiers apply, signatures and
// statements. Nothing here does I/O or reads a clock.
package directory

import (
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"slices"
	"strings"

	pb "ixward/proto/go/directory/v1"
)

// Each precedes the signed bytes, so that a signature made for one purpose cannot count for another.
const (
	directoryDomain = "ixward directory 1\x00"
	statementDomain = "ixward statement 1\x00"
	rotationDomain  = "ixward rotation 1\x00"
)

// Side is one of the two operators.
type Side int

// The exchange runs server A, and the partner server B.
const (
	Exchange Side = iota
	Partner
)

// Sides is the exchange, then the partner.
var Sides = [2]Side{Exchange, Partner}

// Other is the other operator.
func (s Side) Other() Side { return 1 - s }

func (s Side) String() string { return [2]string{"exchange", "partner"}[s] }

// Key is a public Ed25519 key. The zero value stands for none.
type Key [ed25519.PublicKeySize]byte

// ParseKey reads the 32 raw bytes.
func ParseKey(raw []byte) (Key, error) {
	if len(raw) != len(Key{}) || Key(raw).IsZero() {
		return Key{}, errors.New("a key must be the 32 bytes of an Ed25519 public key")
	}
	return Key(raw), nil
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

// RawKeys is the bytes of each key.
func RawKeys(keys []Key) [][]byte {
	return convert(keys, Key.Bytes)
}

// Compare orders keys by their bytes.
func (k Key) Compare(other Key) int { return slices.Compare(k[:], other[:]) }

func (k Key) String() string { return base64.StdEncoding.EncodeToString(k[:]) }

// UnmarshalText reads base64. Its error does not quote the text, which may be a secret pasted by mistake.
func (k *Key) UnmarshalText(text []byte) error {
	raw, err := base64.StdEncoding.DecodeString(strings.TrimSpace(string(text)))
	if err == nil {
		*k, err = ParseKey(raw)
	}
	if err != nil {
		return errors.New("not a public key: expected the 44 characters that `ixward key show` prints")
	}
	return nil
}

// Accepts says whether proof shows that the holder of k takes over from old.
func (k Key) Accepts(old Key, proof []byte) bool {
	return k.signed(rotationDomain, slices.Concat(old[:], k[:]), proof)
}

func (k Key) signed(domain string, message, signature []byte) bool {
	return ed25519.Verify(k[:], append([]byte(domain), message...), signature)
}

// Signer is a secret Ed25519 key. It is behind a function so that no format verb can print it.
type Signer struct {
	Public Key
	secret func() ed25519.PrivateKey
}

// NewSigner wraps a secret key.
func NewSigner(secret ed25519.PrivateKey) Signer {
	return Signer{Key(secret[ed25519.SeedSize:]), func() ed25519.PrivateKey { return secret }}
}

// ParseSigner reads PKCS#8 in PEM.
func ParseSigner(text []byte) (Signer, error) {
	if block, _ := pem.Decode([]byte(strings.TrimPrefix(string(text), "\ufeff"))); block != nil {
		key, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if secret, ok := key.(ed25519.PrivateKey); ok {
			return NewSigner(secret), nil
		}
	}
	return Signer{}, errors.New("not an unencrypted Ed25519 key in PEM: make one with `ixward key new`")
}

// TLSKey is the key for a handshake. TLS signs nothing that starts like one of the domains.
func (s Signer) TLSKey() crypto.Signer { return s.secret() }

// Sign signs an encoded directory.
func (s Signer) Sign(content []byte) *pb.Signature { return s.sign(directoryDomain, content) }

func (s Signer) sign(domain string, message []byte) *pb.Signature {
	return &pb.Signature{Key: s.Public[:], Signature: ed25519.Sign(s.secret(), append([]byte(domain), message...))}
}

func convert[From, To any](items []From, each func(From) To) []To {
	converted := make([]To, len(items))
	for index, item := range items {
		converted[index] = each(item)
	}
	return converted
}
