package specs

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
)

const (
	asEntry = "--set=role=exchange"
	onNode  = `--set-json=splitBox={"endpoint": "splitbox.example:443", "port": {"interface": "lan", "hostNetwork": true, "queues": 1, "mtu": 1500},
"slots": [{"number": 0, "addresses": ["192.0.2.220"]}, {"number": 1, "addresses": ["192.0.2.221"]}]}`
	withQuotas = `--set-json=splitBox.quotas={"rows": 250000, "masks": 512, "prefixes": 9, "epochs": 4, "setUpsPerMinute": 30,
"megabitsPerSecond": 10000, "totalMemoryMiB": 2048}`
)

func firstHost(t *testing.T, example charttest.Example, flags ...string) (corev1.PodSpec, *corev1.ConfigMap, charttest.Objects) {
	objects := example.Render(t, "ix", append(charttest.RealOperators(t), flags...)...)
	box := charttest.Get[v1alpha1.SplitBox](t, objects, "SplitBox", v1alpha1.SplitBoxName)
	config, err := SplitBoxConfig(box)
	require.NoError(t, err)
	return SplitBoxHost(box, box.Spec.Slots[0], "key", config).Spec.Template.Spec, config, objects
}

func TestAHostAsksForItsHardwareAndItsOwnKey(t *testing.T) {
	pod, _, _ := firstHost(t, "partner-splitbox")
	assertYAML(t, `{feature.node.kubernetes.io/network-sriov.configured: "true"}`, pod.NodeSelector)
	assertYAML(t, `{cpu: "3", memory: 1536Mi, hugepages-2Mi: 512Mi, intel.com/peering_lan: "1"}`, pod.Containers[0].Resources.Limits)
	assertYAML(t, "{drop: [ALL], add: [IPC_LOCK]}", pod.Containers[0].SecurityContext.Capabilities)
	assert.Equal(t, "ixward-splitbox-slot-0-key", pod.Volumes[0].Projected.Sources[1].Secret.Name)
}

func TestQuotasReachAHostAndItsMemoryFollows(t *testing.T) {
	pod, config, _ := firstHost(t, "partner-splitbox", withQuotas)
	assert.Contains(t, config.Data[configFile], "rows: 250000")
	assert.Equal(t, "2816Mi", pod.Containers[0].Resources.Limits.Memory().String())
	_, config, _ = firstHost(t, "partner-splitbox")
	assert.NotContains(t, config.Data[configFile], "quotas")
}

func TestProcessorsNeverShareANode(t *testing.T) {
	const sharing = "--set=splitBox.shareNodesWithOtherRole=true"
	for _, test := range []struct{ flags, avoided []string }{
		{nil, []string{"splitbox-processor", "splitbox-entry"}},
		{[]string{sharing}, []string{"splitbox-processor"}},
		{[]string{asEntry}, []string{"splitbox-processor"}},
		{[]string{asEntry, sharing}, nil},
	} {
		var avoided []string
		if pod, _, _ := firstHost(t, "partner-splitbox", test.flags...); pod.Affinity != nil {
			for _, term := range pod.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
				assert.Equal(t, corev1.LabelHostname, term.TopologyKey)
				avoided = append(avoided, term.LabelSelector.MatchLabels["app.kubernetes.io/component"])
			}
		}
		assert.Equal(t, test.avoided, avoided, test.flags)
	}
}

func TestAHostAcceptsItsConfigurationAndEnvoyMayReachIt(t *testing.T) {
	for _, flags := range [][]string{{"partner-splitbox", withQuotas}, {"partner-splitbox", asEntry}, {"partner", onNode}, {"exchange", onNode}} {
		pod, config, objects := firstHost(t, charttest.Example(flags[0]), flags[1:]...)
		program := pod.Containers[0]
		policy := func(name string) networkingv1.NetworkPolicySpec {
			return charttest.Get[networkingv1.NetworkPolicy](t, objects, "NetworkPolicy", name).Spec
		}
		in, out := policy("ixward-splitbox-" + program.Name).Ingress[0], policy("ixward-envoy").Egress[3]
		assert.Equal(t, program.Ports[0].ContainerPort, in.Ports[0].Port.IntVal, flags)
		assert.Equal(t, in.Ports, out.Ports, flags)
		assert.Equal(t, pod.HostNetwork, len(out.To) == 0, "no selector matches a pod on its node's network")

		program.Args[2] = filepath.Join(charttest.Project(t, pod.Volumes[0], config), configFile)
		command := exec.Command(charttest.Built(t, "ixward-splitbox"), append(program.Args, "--check")...)
		command.Env = []string{"PCIDEVICE_INTEL_COM_PEERING_LAN=0000:3b:02.0"}
		output, err := command.CombinedOutput()
		assert.NoError(t, err, "%s: %s", flags, output)
	}
}
