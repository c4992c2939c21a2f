package charts

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"ixward/charts/charttest"
)

func TestCluster(t *testing.T) {
	cluster := charttest.StartCluster(t)
	release := func(namespace, verb, name string, flags ...string) error {
		_, err := cluster.Helm(namespace, append(append([]string{verb, name}, charttest.Example("exchange").Arguments()...), flags...)...)
		return err
	}
	secrets := func(t *testing.T, namespace string) map[string]map[string][]byte {
		var list corev1.SecretList
		require.NoError(t, cluster.List(t.Context(), &list, client.InNamespace(namespace), client.MatchingLabels{"app.kubernetes.io/name": "ixward"}))
		data := map[string]map[string][]byte{}
		for _, secret := range list.Items {
			data[secret.Name] = secret.Data
		}
		return data
	}

	t.Run("the API server takes every object, and every pod as restricted", func(t *testing.T) {
		for _, example := range examples {
			namespace := cluster.Namespace(t)
			objects := example.Render(t, namespace)
			for _, object := range objects {
				if !slices.Contains([]string{"cert-manager.io", "monitoring.coreos.com"}, object.GroupVersionKind().Group) {
					assert.NoError(t, cluster.Create(t.Context(), object.DeepCopy()), "%s: %s %s", example, object.GetKind(), object.GetName())
				}
			}
			for _, workload := range workloads(t, objects) {
				err := cluster.Admit(t, namespace, workload.Spec.Template, workload.Spec.VolumeClaimTemplates)
				switch example {
				case "member-host":
					assert.ErrorContains(t, err, "hostNetwork=true")
				case "member-filter":
					assert.ErrorContains(t, err, "NET_RAW")
				case "member-packets":
					assert.ErrorContains(t, err, "unrestricted capabilities")
				default:
					assert.NoError(t, err, "%s: %s", example, workload.Name)
				}
			}
		}
	})

	t.Run("a new image and its rollback leave secrets, Envoy and the database alone", func(t *testing.T) {
		namespace := cluster.Namespace(t)
		require.NoError(t, release(namespace, "install", "ixward"))
		installed := secrets(t, namespace)
		require.Len(t, installed, 4)
		var envoy appsv1.Deployment
		var database appsv1.StatefulSet
		unchanged := func() {
			assert.Equal(t, installed, secrets(t, namespace))
			require.NoError(t, cluster.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "ixward-envoy"}, &envoy))
			require.NoError(t, cluster.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "ixward-postgresql"}, &database))
			assert.Equal(t, []int64{1, 1}, []int64{envoy.Generation, database.Generation})
		}

		require.NoError(t, release(namespace, "upgrade", "ixward", "--set", "image.tag=next"))
		unchanged()
		_, err := cluster.Helm(namespace, "rollback", "ixward")
		require.NoError(t, err)
		unchanged()

		_, err = cluster.Helm(namespace, "uninstall", "ixward")
		require.NoError(t, err)
		require.NoError(t, release(namespace, "install", "ixward"))
		assert.Equal(t, installed["ixward-postgresql"], secrets(t, namespace)["ixward-postgresql"])
	})

	t.Run("the notes say when RPKI-invalid routes are accepted", func(t *testing.T) {
		const cache = "routeServer.rpki.caches={rtr.example:323}"
		notes := func(values string) string {
			arguments := append([]string{"install", "ixward", "--dry-run=client", "--set", values}, charttest.Example("exchange").Arguments()...)
			output, err := cluster.Helm("default", arguments...)
			require.NoError(t, err)
			_, text, found := strings.Cut(output, "NOTES:")
			require.True(t, found)
			return text
		}
		assert.Contains(t, notes("routeServer.pairs=2"), "NO RPKI CACHE IS SET")
		assert.Contains(t, notes(cache+",routeServer.filters.disabled={rpki}"), "THE RPKI FILTER IS DISABLED")
		assert.NotContains(t, notes(cache), "RPKI")
	})

	t.Run("losing one internal certificate replaces all", func(t *testing.T) {
		namespace := cluster.Namespace(t)
		require.NoError(t, release(namespace, "install", "ixward"))
		old := secrets(t, namespace)["ixward-registry-tls"]["ca.crt"]
		lost := &corev1.Secret{}
		lost.Namespace, lost.Name = namespace, "ixward-envoy-tls"
		require.NoError(t, cluster.Delete(t.Context(), lost))
		require.NoError(t, release(namespace, "upgrade", "ixward"))
		now := secrets(t, namespace)
		assert.NotEqual(t, old, now["ixward-registry-tls"]["ca.crt"])
		assert.Equal(t, now["ixward-registry-tls"]["ca.crt"], now["ixward-envoy-tls"]["ca.crt"])
	})

	t.Run("a tunnel cannot go before its links", func(t *testing.T) {
		namespace := cluster.Namespace(t)
		member := func(verb string, flags ...string) error {
			_, err := cluster.Helm(namespace, slices.Concat([]string{verb, "port1"}, charttest.Example("member-packets").Arguments(), flags)...)
			return err
		}
		require.NoError(t, member("install"))
		const noLinks, noTunnel = "--set-json=surelink.links=[]", "--set-json=surelink.endpoints=[]"
		assert.ErrorContains(t, member("upgrade", noLinks, noTunnel), "remove the links first")
		require.NoError(t, member("upgrade", noLinks))
		assert.NoError(t, member("upgrade", noLinks, noTunnel))
	})

	t.Run("Prometheus finds each process, with the labels that the dashboards use", func(t *testing.T) {
		checkDiscovery(t, cluster)
	})

	t.Run("Grafana's password is random, and outlasts an upgrade", func(t *testing.T) {
		const grafana = "--set=monitoring.grafana.enabled=true,monitoring.prometheus.enabled=true"
		password := func(namespace, verb string) []byte {
			require.NoError(t, release(namespace, verb, "ixward", grafana))
			return secrets(t, namespace)["ixward-grafana"]["password"]
		}
		namespace := cluster.Namespace(t)
		first := password(namespace, "install")
		assert.Len(t, first, 32)
		assert.Equal(t, first, password(namespace, "upgrade"))
		assert.NotEqual(t, first, password(cluster.Namespace(t), "install"))
	})

	t.Run("a domain cannot take the other role", func(t *testing.T) {
		namespace := cluster.Namespace(t)
		require.NoError(t, release(namespace, "install", "ixward"))
		const reason = "one domain may not run both route servers"
		assert.ErrorContains(t, release(namespace, "install", "second", "--set", "role=partner"), reason)
		assert.ErrorContains(t, release(namespace, "upgrade", "ixward", "--set", "role=partner"), reason)
	})
}
