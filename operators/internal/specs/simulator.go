package specs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"ixward/operators/internal/scheduling"
)

const (
	// SimulatorSecret holds the keys that stand in for Intel's, as `ixward-filter new-simulator` writes them.
	SimulatorSecret = "ixward-filter-simulator"

	simulatorFile        = "simulator.pem"
	simulatedRoot        = "ixward simulated SGX Root CA"
	simulatedMeasurement = "a simulated ixward enclave (1.0)"
)

// NewSimulator makes a root's certificate and key, and a key for the platforms' CA, in a Secret that has yet to be named.
func NewSimulator() (*corev1.Secret, error) {
	root, rootText, rootErr := newAuthorityKey()
	_, platformsText, platformsErr := newAuthorityKey()
	if err := errors.Join(rootErr, platformsErr); err != nil {
		return nil, err
	}
	// An instance names this issuer in UTF-8, and verifiers compare the bytes.
	name := pkix.AttributeTypeAndValue{
		Type:  asn1.ObjectIdentifier{2, 5, 4, 3},
		Value: asn1.RawValue{Tag: asn1.TagUTF8String, Bytes: []byte(simulatedRoot)},
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{ExtraNames: []pkix.AttributeTypeAndValue{name}},
		NotBefore:             time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC),
		NotAfter:              time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC),
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLen:            1,
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, root.Public(), root)
	if err != nil {
		return nil, err
	}
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return lasting(scheduling.Labels(FilterComponent), simulatorFile, slices.Concat(certificate, rootText, platformsText)), nil
}

func newAuthorityKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	text, err := encodeKey(key)
	return key, text, err
}

// SimulatedPolicy is the attestation policy, in JSON, that accepts the instances of a simulator. It is public.
func SimulatedPolicy(secret *corev1.Secret) (string, error) {
	root, _ := pem.Decode(secret.Data[simulatorFile])
	if root == nil || root.Type != "CERTIFICATE" {
		return "", fmt.Errorf("the Secret %s has no %s from `ixward-filter new-simulator`", secret.Name, simulatorFile)
	}
	policy, err := json.Marshal(section{
		"measurements": []string{hex.EncodeToString([]byte(simulatedMeasurement))},
		"test-root":    string(pem.EncodeToMemory(root)),
	})
	return string(policy), err
}
