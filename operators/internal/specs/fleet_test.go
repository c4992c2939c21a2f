package specs

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
)

func trialFleet(t *testing.T) *v1alpha1.FilterFleet {
	fleet := chartsFleet(t)
	fleet.Spec.Enclave, fleet.Spec.Port.SRIOV, fleet.Spec.Port.Interface = v1alpha1.Enclave{Simulated: true}, nil, "lan"
	return fleet
}

func chartsFleet(t *testing.T) *v1alpha1.FilterFleet {
	// With no API server, the MTU has no default.
	flags := append(charttest.RealOperators(t), "--set", "filterFleet.port.mtu=1500")
	return charttest.Get[v1alpha1.FilterFleet](t, charttest.Example("exchange-fleet").Render(t, "ix", flags...), "FilterFleet", v1alpha1.FilterFleetName)
}

func firstInstance(t *testing.T, fleet *v1alpha1.FilterFleet) (corev1.PodTemplateSpec, *corev1.ConfigMap) {
	config, err := FilterConfig(fleet)
	require.NoError(t, err)
	return Instance(fleet, fleet.Spec.Slots[0], "key", config).Spec.Template, config
}

func assertYAML(t *testing.T, want string, value any) {
	t.Helper()
	text, err := yaml.Marshal(value)
	require.NoError(t, err)
	assert.YAMLEq(t, want, string(text))
}

func TestAnInstanceAsksForItsHardware(t *testing.T) {
	fleet := chartsFleet(t)
	fleet.Spec.Scheduling.NodeSelector = map[string]string{"rack": "r1"}
	pod, config := firstInstance(t, fleet)
	filter := pod.Spec.Containers[0]
	assertYAML(t, `{feature.node.kubernetes.io/cpu-security.sgx.enabled: "true", feature.node.kubernetes.io/cpu-cpuid.VAES: "true",
  feature.node.kubernetes.io/network-sriov.configured: "true", rack: r1}`, pod.Spec.NodeSelector)
	assertYAML(t, `{cpu: "5", memory: 1152Mi, hugepages-2Mi: 512Mi, intel.com/peering_lan: "1",
  sgx.intel.com/epc: 576Mi, sgx.intel.com/enclave: "1", sgx.intel.com/provision: "1"}`, filter.Resources.Limits)
	assert.Equal(t, filter.Resources.Limits, filter.Resources.Requests)
	assert.Contains(t, filter.Args, "PCIDEVICE_INTEL_COM_PEERING_LAN")
	assert.JSONEq(t, `[{"namespace": "networks", "name": "peering-lan", "mac": "02:00:5e:00:53:00"}]`, pod.Annotations["k8s.v1.cni.cncf.io/networks"])
	assertYAML(t, "{allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL], add: [IPC_LOCK]}}", filter.SecurityContext)
	assert.False(t, pod.Spec.HostNetwork)
	assert.JSONEq(t, `{"pccs_url": "https://pccs.exchange.example:8081/sgx/certification/v4/", "use_secure_cert": true}`, config.Data[quotingFile])
}

func TestATrialAsksForNoHardware(t *testing.T) {
	pod, _ := firstInstance(t, trialFleet(t))
	assert.Empty(t, pod.Spec.NodeSelector)
	assert.Len(t, pod.Spec.Containers[0].Resources.Limits, 2)
	assert.Contains(t, pod.Annotations["k8s.v1.cni.cncf.io/networks"], `"interface":"lan"`)
}

func TestSlotsAndBoundsReplaceNoInstance(t *testing.T) {
	fleet := chartsFleet(t)
	before, _ := firstInstance(t, fleet)
	fleet.Spec.Slots, fleet.Spec.MinInstances, fleet.Spec.Placement.Image = fleet.Spec.Slots[:2], 2, "next"
	after, _ := firstInstance(t, fleet)
	assert.Equal(t, before, after)
	fleet.Spec.GigabitsPerSecond++
	after, _ = firstInstance(t, fleet)
	assert.NotEqual(t, before, after)
}

func TestTheFilterAcceptsItsConfiguration(t *testing.T) {
	simulator, err := NewSimulator()
	require.NoError(t, err)
	for _, fleet := range []*v1alpha1.FilterFleet{chartsFleet(t), trialFleet(t)} {
		if sgx := fleet.Spec.Enclave.SGX; sgx != nil {
			sgx.CA = v1alpha1.Certificate(charttest.Certificate(t))
		}
		pod, config := firstInstance(t, fleet)
		// Stands for both the image's enclave and the Secret's file.
		file := filepath.Join(t.TempDir(), simulatorFile)
		require.NoError(t, os.WriteFile(file, simulator.Data[simulatorFile], 0o600))
		config.Data[configFile] = strings.NewReplacer(enclaveFile, file, simulatorFile, file, stateFolder, t.TempDir()).Replace(config.Data[configFile])
		arguments := pod.Spec.Containers[0].Args
		arguments[1] = filepath.Join(charttest.Project(t, pod.Spec.Volumes[0], config), configFile)
		command := exec.Command(charttest.Built(t, "ixward-filter"), append(arguments, "--check")...)
		command.Env = []string{"PCIDEVICE_INTEL_COM_PEERING_LAN=0000:3b:02.0"}
		output, err := command.CombinedOutput()
		assert.NoError(t, err, string(output))
	}
}

func TestTheSimulatorIsLikeTheFiltersOwn(t *testing.T) {
	type policy struct {
		Measurements []string
		Root         string `json:"test-root"`
	}
	read := func(text []byte) (measurements []string, root *x509.Certificate) {
		var parsed policy
		require.NoError(t, json.Unmarshal(text, &parsed))
		block, _ := pem.Decode([]byte(parsed.Root))
		root, err := x509.ParseCertificate(block.Bytes)
		require.NoError(t, err)
		return parsed.Measurements, root
	}
	printed, err := exec.Command(charttest.Built(t, "ixward-filter"), "new-simulator", filepath.Join(t.TempDir(), simulatorFile)).Output()
	require.NoError(t, err)
	secret, err := NewSimulator()
	require.NoError(t, err)
	published, err := SimulatedPolicy(secret)
	require.NoError(t, err)

	wantMeasurements, want := read(printed)
	measurements, root := read([]byte(published))
	assert.Equal(t, wantMeasurements, measurements)
	assert.Equal(t,
		[]any{want.RawSubject, want.KeyUsage, want.MaxPathLen, want.SignatureAlgorithm, want.NotAfter},
		[]any{root.RawSubject, root.KeyUsage, root.MaxPathLen, root.SignatureAlgorithm, root.NotAfter})

	_, err = SimulatedPolicy(&corev1.Secret{})
	assert.ErrorContains(t, err, "has no simulator.pem")
}
