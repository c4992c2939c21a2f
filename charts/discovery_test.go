package charts

import (
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ixward/charts/charttest"
	"ixward/e2e/ports"
)

// checkDiscovery runs each chart's Prometheus against the API server, with the rights that the chart gives it.
func checkDiscovery(t *testing.T, cluster *charttest.Cluster) {
	everyPort := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(everyPort.Close)
	// All start before any is asked, since each waits some seconds before it takes up its targets.
	var checks []func(*assert.CollectT)
	for example, want := range jobsOf {
		namespace := cluster.Namespace(t)
		objects := example.Render(t, namespace, allMonitoring)
		for _, object := range objects {
			if strings.HasPrefix(object.GetKind(), "Role") {
				require.NoError(t, cluster.Create(t.Context(), object.DeepCopy()))
			}
		}
		for _, workload := range workloads(t, objects) {
			pod := standIn(workload.Spec.Template, everyPort.Listener.Addr().(*net.TCPAddr).Port)
			pod.Namespace, pod.Name = namespace, workload.Name+"-0"
			require.NoError(t, cluster.Create(t.Context(), pod))
			pod.Status.PodIP = "127.0.0.1"
			require.NoError(t, cluster.Status().Update(t.Context(), pod))
		}
		account, keys := cluster.As(t, namespace, want.prefix+"-prometheus"), t.TempDir()
		charttest.Mount(t, keys, map[string]string{"ca": string(account.CAData), "crt": string(account.CertData), "key": string(account.KeyData)})
		address := startPrometheus(t, mountPrometheus(t, objects, want.prefix, func(job map[string]any) {
			maps.Copy(job["kubernetes_sd_configs"].([]any)[0].(map[string]any), map[string]any{
				"api_server": account.Host,
				"tls_config": map[string]string{"ca_file": keys + "/ca", "cert_file": keys + "/crt", "key_file": keys + "/key"},
			})
		}))

		checks = append(checks, func(t *assert.CollectT) {
			var answer struct {
				Data struct {
					ActiveTargets []struct{ Labels map[string]string }
				}
			}
			_, text := get(t, http.DefaultClient, "http://"+address+"/api/v1/targets")
			require.NoError(t, json.Unmarshal([]byte(text), &answer))
			var jobs []string
			for _, target := range answer.Data.ActiveTargets {
				jobs = append(jobs, target.Labels["job"])
				assert.Equal(t, namespace, target.Labels["namespace"])
				assert.Regexp(t, `^(ixward-\w+|test-agent|test-surelink)-0$`, target.Labels["pod"])
			}
			assert.ElementsMatch(t, want.jobs, jobs, example)
		})
	}
	for _, check := range checks {
		charttest.Eventually(t, check)
	}
}

// standIn has a template's labels and ports' names, with one number for all ports.
func standIn(template corev1.PodTemplateSpec, port int) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: template.Labels}}
	pod.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: template.Spec.SecurityContext.SeccompProfile}
	confined := &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}}
	for _, original := range template.Spec.Containers {
		container := corev1.Container{Name: original.Name, Image: original.Image, SecurityContext: confined}
		for _, named := range original.Ports {
			container.Ports = append(container.Ports, corev1.ContainerPort{Name: named.Name, ContainerPort: int32(port)})
		}
		pod.Spec.Containers = append(pod.Spec.Containers, container)
	}
	return pod
}

func startPrometheus(t *testing.T, config string) (address string) {
	address = ports.Reserve(t).String()
	command := exec.CommandContext(t.Context(), charttest.Path(".tools/prometheus/bin/prometheus"), "--log.level=warn",
		"--config.file", config, "--storage.tsdb.path", t.TempDir(), "--web.listen-address", address)
	command.Stderr = t.Output()
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() })
	return address
}
