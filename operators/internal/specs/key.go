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

// KeySecret holds a server's key. It has no owner, so that it outlives the RouteServer and the Helm release.
func KeySecret(namespace string, pair Pair, key ed25519.PrivateKey) (*corev1.Secret, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, fmt.Errorf("cannot encode the key: %w", err)
	}
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: pair.KeySecretName(), Namespace: namespace, Labels: pair.labels()},
		Immutable:  new(true),
		Data:       map[string][]byte{keyFile: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})},
	}, nil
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
