package charts

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"ixward/charts/charttest"
)

// The registry checks its whole configuration, and then stops here for want of a root key.
func TestTheRegistryAcceptsItsConfiguration(t *testing.T) {
	start := func(example charttest.Example, flags ...string) string {
		objects, folder := example.Render(t, "ix", append(charttest.RealOperators(t), flags...)...), t.TempDir()
		files := charttest.Get[corev1.ConfigMap](t, objects, "ConfigMap", "ixward-registry").Data
		files["registry.yaml"] = strings.ReplaceAll(files["registry.yaml"], "/etc/ixward", folder)
		charttest.Mount(t, folder, files)
		command := exec.Command(charttest.Built(t, "ixward-registry"), "--config", filepath.Join(folder, "registry.yaml"))
		command.Env = []string{"IXWARD_DATABASE_URL=postgres:///ixward?host=" + folder}
		output, _ := command.CombinedOutput()
		return string(output)
	}
	for _, example := range []charttest.Example{"exchange", "partner"} {
		assert.Contains(t, start(example), ".key: no such file", example)
	}
	assert.Contains(t, start("partner", "--set", "peeringLANs={192.0.2.1/24}"), "host bits")
}
