package charts

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"ixward/charts/charttest"
)

const packets charttest.Example = "member-packets"

// packetPod is the agent's or the tunnel's, with its files.
func packetPod(t *testing.T, example charttest.Example, name string, flags ...string) (corev1.PodTemplateSpec, *corev1.ConfigMap) {
	objects := example.Render(t, "ix", flags...)
	return charttest.Get[appsv1.StatefulSet](t, objects, "StatefulSet", name).Spec.Template, charttest.Get[corev1.ConfigMap](t, objects, "ConfigMap", name)
}

// checkContainer runs a container's own command with --check, on the files that it mounts.
func checkContainer(t *testing.T, example charttest.Example, program, workload string, index int, flags ...string) (string, error) {
	pod, config := packetPod(t, example, workload, append(charttest.RealOperators(t), flags...)...)
	container, folder := pod.Spec.Containers[index], t.TempDir()
	if container.VolumeMounts[0].Name == "config" {
		folder = charttest.Project(t, pod.Spec.Volumes[0], config)
	} else {
		charttest.Mount(t, folder, config.Data)
	}
	container.Args[2] = filepath.Join(folder, filepath.Base(container.Args[2]))
	command := exec.Command(charttest.Built(t, program), append(container.Args, "--check")...)
	command.Env = []string{"PCIDEVICE_INTEL_COM_MEMBER_LAN=0000:3b:02.0,0000:3b:02.1"}
	output, err := command.CombinedOutput()
	return string(output), err
}

func TestTheClientAcceptsItsConfiguration(t *testing.T) {
	const onInterfaces = `--set-json=splitBox={"prefixes": ["198.51.100.0/24"],
"outside": {"interface": "net1", "addresses": ["203.0.113.2/30"], "gateways": ["203.0.113.1"], "mtu": 1500},
"inside": {"interface": "net2", "addresses": ["198.51.100.1/24"]}}`
	for example, flags := range map[charttest.Example][]string{packets: nil, "member-host": {onInterfaces, "--set=controlAddress=10.0.0.5"}} {
		output, err := checkContainer(t, example, "ixward-splitbox", "test-agent", 1, flags...)
		assert.NoError(t, err, "%s: %s", flags, output)
	}
	output, err := checkContainer(t, packets, "ixward-splitbox", "test-agent", 1, "--set-literal=splitBox.rules=rules: [{action: maybe}]")
	assert.Error(t, err)
	assert.Contains(t, output, "maybe")
}

func TestTheTunnelAndItsMonitorAcceptTheirConfiguration(t *testing.T) {
	for _, flags := range [][]string{nil, {"--set=surelink.settings.monitor.share.with={registry.exchange.example:443}"}} {
		for index := range 2 {
			output, err := checkContainer(t, packets, "ixward-surelink", "test-surelink", index, flags...)
			assert.NoError(t, err, "%s: %s", flags, output)
		}
	}
}

func TestAMultusTunnelStartsWithForwardingOffAndKeepsItsInterfacesNames(t *testing.T) {
	for given, expected := range map[string]string{
		"fabric, ix/transit@up0,cloud": "test-surelink@none0,fabric@net1,ix/transit@up0,cloud@net3",
		`[{"name": "a"}, {"name": "b", "interface": "up0"}]`: `[{"interface":"none0","name":"test-surelink"},` +
			`{"interface":"net1","name":"a"},{"interface":"up0","name":"b"}]`,
	} {
		pod, config := packetPod(t, packets, "test-surelink", "--set-literal=surelink.attachment="+given)
		assert.Equal(t, expected, pod.Annotations["k8s.v1.cni.cncf.io/networks"])
		assert.Contains(t, config.Data["surelink.yaml"], "forwarding-sysctls: /host/proc/sys/net\n")
		assert.Contains(t, pod.Spec.Containers[0].VolumeMounts, corev1.VolumeMount{Name: "sysctls", MountPath: "/host/proc/sys/net"})
	}
}

func TestNewRulesAndLinksLeaveThePodsAlone(t *testing.T) {
	const rules = "\ufeffrules:\r\n  - {name: \"a: {{ b }} #c\", action: drop}\r\n"
	flags := []string{"--set-literal=splitBox.rules=" + rules, "--set-json=surelink.links=[]"}
	for _, name := range []string{"test-agent", "test-surelink"} {
		before, _ := packetPod(t, packets, name)
		after, _ := packetPod(t, packets, name, flags...)
		assert.Equal(t, before, after, name)
	}
	_, config := packetPod(t, packets, "test-agent", flags...)
	assert.Equal(t, rules, config.Data["splitbox-rules.yaml"])
}

func TestOnlyTheTunnelHasTheKeyAndOnlyTheOperatorAToken(t *testing.T) {
	pod, _ := packetPod(t, packets, "test-surelink")
	holders := func(volume string) string {
		var names []string
		for _, container := range pod.Spec.Containers {
			if slices.ContainsFunc(container.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume }) {
				names = append(names, container.Name)
			}
		}
		return strings.Join(names, " ")
	}
	require.Equal(t, "port-key", pod.Spec.Volumes[0].Projected.Sources[1].Secret.Name)
	assert.Equal(t, "tunnel", holders(pod.Spec.Volumes[0].Name))
	assert.Equal(t, "operator", holders("token"))
}
