package specs

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"ixward/operators/api/v1alpha1"
)

func build(t *testing.T, key string, change func(*v1alpha1.RouteServerSpec)) RouteServer {
	server := &v1alpha1.RouteServer{Spec: v1alpha1.RouteServerSpec{
		Endpoint:  "rs.example:443",
		Exchange:  v1alpha1.Operator{RootKey: "E=", Registry: "exchange.example:443"},
		Partner:   v1alpha1.Operator{RootKey: "P=", Registry: "partner.example:443", CA: "partner's CA"},
		StaleTime: "15m",
	}}
	server.Name = v1alpha1.RouteServerName
	change(&server.Spec)
	objects, err := ForRouteServer(server, key)
	require.NoError(t, err)
	return objects
}

func asItIs(*v1alpha1.RouteServerSpec) {}

func TestOnlyTheFirstPodFindsAConfiguration(t *testing.T) {
	objects := build(t, "key", asItIs)
	fileOf := func(pod string) string {
		path := strings.Replace(objects.Workload.Spec.Template.Spec.Containers[0].Args[1], "$(POD_NAME)", pod, 1)
		return objects.Config.Data[strings.TrimPrefix(path, "/etc/ixward/")]
	}
	assert.YAMLEq(t, `
key: server.key
listen: "[::]:7179"
monitoring: "[::]:9179"
stale-time: 15m
directory:
  exchange-key: E=
  partner-key: P=
  accepted: /var/lib/ixward/directory.accepted
  registries:
    - {endpoint: "exchange.example:443"}
    - {endpoint: "partner.example:443", ca: partner-ca.crt}
`, fileOf("ixward-route-server-0"))
	assert.Equal(t, "partner's CA", objects.Config.Data["partner-ca.crt"])
	assert.Empty(t, fileOf("ixward-route-server-1"))
}

func TestThePodIsReplacedOnlyForWhatItReads(t *testing.T) {
	template := func(key string, change func(*v1alpha1.RouteServerSpec)) corev1.PodTemplateSpec {
		return build(t, key, change).Workload.Spec.Template
	}
	first := template("key", asItIs)
	assert.Equal(t, first, template("key", func(spec *v1alpha1.RouteServerSpec) { spec.Endpoint = "new.example:443" }))
	assert.NotEqual(t, first, template("key", func(spec *v1alpha1.RouteServerSpec) { spec.Partner.CA = "new CA" }))
	assert.NotEqual(t, first, template("new key", asItIs))
}

func TestStateIsOnAClaimOrElseInThePod(t *testing.T) {
	without := build(t, "key", asItIs).Workload.Spec
	assert.Empty(t, without.VolumeClaimTemplates)
	assert.Contains(t, without.Template.Spec.Volumes, scratch("state"))

	with := build(t, "key", func(spec *v1alpha1.RouteServerSpec) {
		spec.Storage = &v1alpha1.Storage{Size: resource.MustParse("2Gi")}
	}).Workload.Spec
	assert.Equal(t, "2Gi", with.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().String())
	assert.NotContains(t, with.Template.Spec.Volumes, scratch("state"))
}

func TestKeySecret(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	secret, err := KeySecret("ix", private)
	require.NoError(t, err)
	assert.Empty(t, secret.OwnerReferences)
	read, err := PublicKey(secret)
	require.NoError(t, err)
	assert.Equal(t, public, read)

	other, err := ecdh.X25519().GenerateKey(rand.Reader)
	require.NoError(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(other)
	require.NoError(t, err)
	secret.Data[keyFile] = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
	_, err = PublicKey(secret)
	assert.ErrorContains(t, err, "not an Ed25519 key")

	secret.Data = nil
	_, err = PublicKey(secret)
	assert.ErrorContains(t, err, "has no server.key")
}
