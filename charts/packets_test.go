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

// packetPod is the agent's or the tunnel's, with its files.
func packetPod(t *testing.T, name string, flags ...string) (corev1.PodTemplateSpec, *corev1.ConfigMap) {
	objects := charttest.Example("member-packets").Render(t, "ix", flags...)
	return charttest.Get[appsv1.StatefulSet](t, objects, "StatefulSet", name).Spec.Template, charttest.Get[corev1.ConfigMap](t, objects, "ConfigMap", name)
}

// checkContainer runs a container's own command with --check, on the files that it mounts.
func checkContainer(t *testing.T, program, workload string, index int, flags ...string) (string, error) {
	pod, config := packetPod(t, workload, append(charttest.RealOperators(t), flags...)...)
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
	const onInterfaces = "--set=splitBox.outside.sriov=null,splitBox.outside.interface=net1,splitBox.inside.sriov=null,splitBox.inside.interface=net2"
	for _, flags := range [][]string{nil, {onInterfaces, "--set=splitBox.rules=,controlAddress=10.0.0.5"}} {
		output, err := checkContainer(t, "ixward-splitbox", "test-agent", 1, flags...)
		assert.NoError(t, err, "%s: %s", flags, output)
	}
	output, err := checkContainer(t, "ixward-splitbox", "test-agent", 1, "--set-literal=splitBox.rules=rules: [{action: maybe}]")
	assert.Error(t, err)
	assert.Contains(t, output, "maybe")
}

func TestTheTunnelAndItsMonitorAcceptTheirConfiguration(t *testing.T) {
	for _, flags := range [][]string{nil, {"--set=surelink.settings.monitor.share.with={exchange}"}} {
		for index := range 2 {
			output, err := checkContainer(t, "ixward-surelink", "test-surelink", index, flags...)
			assert.NoError(t, err, "%s: %s", flags, output)
		}
	}
}

func TestNewRulesAndLinksLeaveThePodsAlone(t *testing.T) {
	const rules = "\ufeffrules:\r\n  - {name: \"a: {{ b }} #c\", action: drop}\r\n"
	flags := []string{"--set-literal=splitBox.rules=" + rules, "--set-json=surelink.links=[]"}
	for _, name := range []string{"test-agent", "test-surelink"} {
		before, _ := packetPod(t, name)
		after, _ := packetPod(t, name, flags...)
		assert.Equal(t, before, after, name)
	}
	_, config := packetPod(t, "test-agent", flags...)
	assert.Equal(t, rules, config.Data["splitbox-rules.yaml"])
}

func TestOnlyTheTunnelHasTheKeyAndOnlyTheOperatorAToken(t *testing.T) {
	pod, _ := packetPod(t, "test-surelink")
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
