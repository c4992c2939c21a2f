package specs

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
)

func TestTheServerAcceptsItsConfiguration(t *testing.T) {
	check := func(example charttest.Example, flags ...string) (string, error) {
		objects := example.Render(t, "ix", append(charttest.RealOperators(t), flags...)...)
		server := charttest.Get[v1alpha1.RouteServer](t, objects, "RouteServer", v1alpha1.RouteServerName)
		config, err := Config(server)
		require.NoError(t, err)
		const pair = Pair(1)
		folder := charttest.Project(t, Workload(server, pair, "key", config).Spec.Template.Spec.Volumes[0], config)
		command := exec.Command(charttest.Built(t, "ixward-route-server"), "--check", "--config", filepath.Join(folder, pair.PodName()+".yaml"))
		output, err := command.CombinedOutput()
		return string(output), err
	}
	const load = "routeServer.selection.load."
	for example, variants := range map[charttest.Example][][]string{
		"partner": {nil},
		"exchange": {
			nil,
			{"--set", "routeServer.maxBacklog=16Mi,routeServer.filters.disabled={prefix-length,bogon-prefix,peering-lan,irr,rpki,prefix-limit,blackhole}"},
			{"--set-json", "routeServer.selection.load={}"},
			{
				"-f", charttest.Path("charts/testdata/load.yaml"),
				"--set-literal", load + "feedKeys[0]=" + charttest.PublicKey(t),
				"--set-literal", load + "prometheus.ca=" + charttest.Certificate(t),
			},
		},
	} {
		for _, flags := range variants {
			output, err := check(example, flags...)
			assert.NoError(t, err, "%s %s: %s", example, flags, output)
		}
	}

	output, err := check("exchange", "--set-json", "routeServer.filters.ipv4Lengths=[24,8]")
	assert.Error(t, err)
	assert.Contains(t, output, "ipv4-lengths")
}
