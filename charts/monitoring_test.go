package charts

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"ixward/charts/charttest"
)

const allMonitoring = "--set=monitoring.prometheus.enabled=true,monitoring.grafana.enabled=true,monitoring.serviceMonitor.enabled=true"

// mountPrometheus writes Prometheus's files, after an edit of its one job, and gives the configuration's path.
func mountPrometheus(t *testing.T, objects charttest.Objects, prefix string, edit func(job map[string]any)) string {
	folder := t.TempDir()
	charttest.Mount(t, folder, charttest.Get[corev1.ConfigMap](t, objects, "ConfigMap", prefix+"-alerts").Data)
	text := charttest.Get[corev1.ConfigMap](t, objects, "ConfigMap", prefix+"-prometheus").Data["prometheus.yaml"]
	var config map[string]any
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &config))
	edit(config["scrape_configs"].([]any)[0].(map[string]any))
	return writeYAML(t, filepath.Join(folder, "prometheus.yaml"), config)
}

func TestPromtoolAcceptsTheConfiguration(t *testing.T) {
	for example, prefix := range map[charttest.Example]string{"exchange-monitoring": "ixward", "member-monitoring": "test"} {
		// Debian's promtool does not know this key. checkDiscovery runs it.
		path := mountPrometheus(t, example.Render(t, "ix"), prefix, func(job map[string]any) { delete(job, "kubernetes_sd_configs") })
		assert.Regexp(t, `SUCCESS: \d\d rules found`, promtool(t, "check", "config", path))
	}
}

func TestEachDomainGetsItsOwnDashboards(t *testing.T) {
	for example, want := range map[charttest.Example]struct{ chart, prefix, boards string }{
		"exchange":    {"ixward", "ixward", "filter overview routes splitbox surelinks"},
		"partner":     {"ixward", "ixward", "overview routes splitbox surelinks"},
		"member-host": {"ixward-member", "test", "filter overview routes splitbox surelinks"},
	} {
		objects := example.Render(t, "ix", "--set", "monitoring.dashboards.enabled=true")
		dashboards := charttest.Get[corev1.ConfigMap](t, objects, "ConfigMap", want.prefix+"-dashboards")
		assert.Equal(t, "1", dashboards.Labels["grafana_dashboard"])
		assert.Len(t, dashboards.Data, len(strings.Fields(want.boards)), example)
		for board := range strings.FieldsSeq(want.boards) {
			name := want.chart + "-" + board + ".json"
			file, err := os.ReadFile(filepath.Join(want.chart, "files/monitoring", name))
			require.NoError(t, err)
			assert.JSONEq(t, string(file), dashboards.Data[name])
		}
	}
}

// The jobs of the pods that each example has. The operator's own pods are like the registry's.
var jobsOf = map[charttest.Example]struct {
	prefix string
	jobs   []string
}{
	"exchange": {"ixward", []string{"ixward-envoy", "ixward-operator", "ixward-registry"}},
	"member-packets": {"test", []string{
		"ixward-agent", "ixward-splitbox-client", "ixward-surelink", "ixward-surelink-monitor", "ixward-surelink-operator",
	}},
}

func TestTheServiceMonitorCoversEveryProcess(t *testing.T) {
	type relabeling struct {
		Replacement string `json:"replacement"`
	}
	type endpoint struct {
		Port        string       `json:"port"`
		Relabelings []relabeling `json:"relabelings"`
	}
	for example, want := range jobsOf {
		objects := example.Render(t, "ix", allMonitoring)
		service := charttest.Get[corev1.Service](t, objects, "Service", want.prefix+"-metrics")
		monitor := charttest.Get[struct {
			Spec struct {
				Selector  metav1.LabelSelector `json:"selector"`
				Endpoints []endpoint           `json:"endpoints"`
			} `json:"spec"`
		}](t, objects, "ServiceMonitor", service.Name).Spec
		assert.Equal(t, service.Labels, monitor.Selector.MatchLabels)
		require.Len(t, monitor.Endpoints, len(service.Spec.Ports))
		var jobs []string
		for index, port := range service.Spec.Ports {
			require.Equal(t, port.Name, monitor.Endpoints[index].Port)
			for _, workload := range workloads(t, objects) {
				pod := workload.Spec.Template
				hasPort := slices.ContainsFunc(pod.Spec.Containers, func(container corev1.Container) bool {
					return slices.ContainsFunc(container.Ports, func(its corev1.ContainerPort) bool { return its.Name == port.TargetPort.StrVal })
				})
				if hasPort && labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(pod.Labels)) {
					job := monitor.Endpoints[index].Relabelings[0].Replacement
					jobs = append(jobs, strings.ReplaceAll(job, "$1", pod.Labels["app.kubernetes.io/component"]))
				}
			}
		}
		assert.ElementsMatch(t, want.jobs, jobs, example)
	}
}
