package specs

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const keyFile = "server.key"

// NewKey makes a server's key, in a Secret that has yet to be named.
func NewKey(labels map[string]string) (*corev1.Secret, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	text, err := encodeKey(key)
	return lasting(labels, keyFile, text), err
}

func encodeKey(key any) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, fmt.Errorf("cannot encode the key: %w", err)
	}
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), nil
}

// lasting is a Secret with no owner, so that it outlives the resource and the Helm release.
func lasting(labels map[string]string, file string, content []byte) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Immutable: new(true), Data: map[string][]byte{file: content}}
}

// PublicKey reads the public half from a key's Secret.
func PublicKey(secret *corev1.Secret) (ed25519.PublicKey, error) {
	block, _ := pem.Decode(secret.Data[keyFile])
	if block == nil {
		return nil, fmt.Errorf("the Secret %s has no %s in PEM", secret.Name, keyFile)
	}
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	key, ok := parsed.(ed25519.PrivateKey)
	if err != nil || !ok {
		return nil, fmt.Errorf("%s in the Secret %s is not an Ed25519 key from `ixward key new`", keyFile, secret.Name)
	}
	return key.Public().(ed25519.PublicKey), nil
}
