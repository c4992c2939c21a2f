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
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
)

func build(t *testing.T, pair Pair, key string, change func(*v1alpha1.RouteServerSpec)) (*appsv1.StatefulSet, *corev1.ConfigMap) {
	server := &v1alpha1.RouteServer{Spec: v1alpha1.RouteServerSpec{
		Endpoint:  "rs.example:443",
		Exchange:  v1alpha1.Operator{RootKey: "E=", Registry: "exchange.example:443"},
		Partner:   v1alpha1.Operator{RootKey: "P=", Registry: "partner.example:443", CA: "partner's CA"},
		StaleTime: "15m",
	}}
	server.Name = v1alpha1.RouteServerName
	change(&server.Spec)
	config, err := Config(server)
	require.NoError(t, err)
	return Workload(server, pair, key, config), config
}

func asItIs(*v1alpha1.RouteServerSpec) {}

func TestOnlyTheFirstPodFindsAConfiguration(t *testing.T) {
	for _, pair := range []Pair{0, 15} {
		workload, config := build(t, pair, "key", asItIs)
		pod := workload.Spec.Template.Spec
		folder := charttest.Project(t, pod.Volumes[0], config)
		fileOf := func(ordinal string) string {
			return strings.NewReplacer("/etc/ixward", folder, "$(POD_NAME)", workload.Name+ordinal).Replace(pod.Containers[0].Args[1])
		}
		assert.FileExists(t, fileOf("-0"))
		assert.NoFileExists(t, fileOf("-1"))
	}
}

func TestTheConfigurationHoldsOnlyWhatTheSpecGives(t *testing.T) {
	_, config := build(t, 0, "key", func(spec *v1alpha1.RouteServerSpec) {
		spec.MaxBacklog = new(resource.MustParse("1Gi"))
		spec.Filters.Disabled = []v1alpha1.Filter{"irr"}
		spec.Selection = &v1alpha1.Selection{Load: &v1alpha1.Load{ThresholdPercents: []int32{55, 70, 100}}}
	})
	assert.YAMLEq(t, `
key: server.key
listen: "[::]:7179"
monitoring: "[::]:9179"
stale-time: 15m
max-backlog: 1073741824
filters: {"off": [irr]}
selection: {load: {thresholds: [0.55, 0.7, 1]}}
directory:
  exchange-key: E=
  partner-key: P=
  accepted: /var/lib/ixward/directory.accepted
  registries:
    - {endpoint: "exchange.example:443"}
    - {endpoint: "partner.example:443", ca: partner-ca.crt}
`, config.Data[configFile])
	assert.Equal(t, "partner's CA", config.Data["partner-ca.crt"])

	_, config = build(t, 0, "key", func(spec *v1alpha1.RouteServerSpec) { spec.Selection = &v1alpha1.Selection{} })
	assert.Contains(t, config.Data[configFile], "selection: {}")
}

func TestThePodIsReplacedOnlyForWhatItReads(t *testing.T) {
	template := func(key string, change func(*v1alpha1.RouteServerSpec)) corev1.PodTemplateSpec {
		workload, _ := build(t, 1, key, change)
		return workload.Spec.Template
	}
	first := template("key", asItIs)
	assert.Equal(t, first, template("key", func(spec *v1alpha1.RouteServerSpec) { spec.Endpoint, spec.Pairs = "new.example:443", 5 }))
	assert.NotEqual(t, first, template("key", func(spec *v1alpha1.RouteServerSpec) { spec.Partner.CA = "new CA" }))
	assert.NotEqual(t, first, template("new key", asItIs))
}

func TestEachPortOfTheServiceLeadsToOnePair(t *testing.T) {
	ports := Service(&v1alpha1.RouteServer{}).Spec.Ports
	require.Len(t, ports, v1alpha1.MaxPairs)
	for pair := range Pair(v1alpha1.MaxPairs) {
		workload, _ := build(t, pair, "key", asItIs)
		name := workload.Spec.Template.Spec.Containers[0].Ports[0].Name
		for _, port := range ports {
			assert.Equal(t, port.Port == 7179+int32(pair), port.TargetPort.StrVal == name)
		}
	}
}

func TestStateIsOnAClaimOrElseInThePod(t *testing.T) {
	workload, _ := build(t, 0, "key", asItIs)
	without := workload.Spec
	assert.Empty(t, without.VolumeClaimTemplates)
	assert.Contains(t, without.Template.Spec.Volumes, scratch("state"))

	workload, _ = build(t, 0, "key", func(spec *v1alpha1.RouteServerSpec) {
		spec.Storage = &v1alpha1.Storage{Size: resource.MustParse("2Gi")}
	})
	with := workload.Spec
	assert.Equal(t, "2Gi", with.VolumeClaimTemplates[0].Spec.Resources.Requests.Storage().String())
	assert.NotContains(t, with.Template.Spec.Volumes, scratch("state"))
}

func TestKeySecret(t *testing.T) {
	secret, err := NewKey(nil)
	require.NoError(t, err)
	assert.Empty(t, secret.OwnerReferences)
	read, err := PublicKey(secret)
	require.NoError(t, err)
	block, _ := pem.Decode(secret.Data[keyFile])
	private, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	require.NoError(t, err)
	assert.Equal(t, private.(ed25519.PrivateKey).Public(), read)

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
