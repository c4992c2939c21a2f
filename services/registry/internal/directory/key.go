// Package directory is the signed format as its signers need it: the rules that verifiers apply, signatures and
// statements. Nothing here does I/O or reads a clock.
package directory

import (
	"crypto"
	"crypto/ed25519"
	"slices"

	pb "ixward/proto/go/directory/v1"
	"ixward/services/internal/keys"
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
type Key = keys.Key

// ParseKey reads the 32 raw bytes.
func ParseKey(raw []byte) (Key, error) { return keys.Parse(raw) }

// RawKeys is the bytes of each key.
func RawKeys(list []Key) [][]byte {
	return convert(list, Key.Bytes)
}

// TakesOver says whether proof shows that the holder of a key takes over from old.
func TakesOver(key, old Key, proof []byte) bool {
	return signed(key, rotationDomain, slices.Concat(old[:], key[:]), proof)
}

func signed(key Key, domain string, message, signature []byte) bool {
	return ed25519.Verify(key[:], append([]byte(domain), message...), signature)
}

// Signer is a secret Ed25519 key. It is behind a function so that no format verb can print it.
type Signer struct {
	Public Key
	secret func() ed25519.PrivateKey
}

// NewSigner wraps a secret key.
func NewSigner(secret ed25519.PrivateKey) Signer {
	return Signer{keys.Of(secret), func() ed25519.PrivateKey { return secret }}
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
