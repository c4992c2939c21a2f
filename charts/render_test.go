// Package charts tests the Helm charts with the real Helm, API server and Envoy.
package charts

import (
	"cmp"
	"flag"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"ixward/charts/charttest"
)

var (
	update   = flag.Bool("update", false, "rewrite the golden files")
	examples = []charttest.Example{
		"exchange", "partner", "exchange-fleet", "partner-splitbox",
		"member-host", "member-multus", "member-gateway", "member-filter", "member-packets",
		"exchange-monitoring", "member-monitoring",
	}
)

func TestGolden(t *testing.T) {
	random := regexp.MustCompile(`(?m)^(  (?:password|tls\.crt|tls\.key|ca\.crt):) \S+$`)
	for _, example := range examples {
		var flags []string
		// The rest is nearly that of the plain examples.
		if own := map[charttest.Example]string{"exchange-fleet": "filter-fleet*", "partner-splitbox": "splitbox*"}[example]; own != "" {
			flags = []string{"--show-only", "templates/" + own, "--show-only", "templates/n*"}
		}
		// The alerts and dashboards are in files already.
		if strings.HasSuffix(string(example), "-monitoring") {
			flags = []string{"--show-only", "templates/monitoring/[gnps]*"}
		}
		text, err := example.Template("ix", flags...)
		require.NoError(t, err)
		text = random.ReplaceAllString(text, "$1 RANDOM")
		path := "testdata/" + string(example) + ".golden"
		if *update {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		}
		golden, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(golden), text, "if the change is meant: go test ./charts -run Golden -update")
	}
}

func TestLint(t *testing.T) {
	charts := [][]string{{"ixward-crds"}}
	for _, example := range examples {
		charts = append(charts, example.Arguments())
	}
	for _, arguments := range charts {
		_, err := charttest.Helm(append([]string{"lint", "--strict", "--kube-version", "1.34.0"}, arguments...)...)
		assert.NoError(t, err)
	}
}

func TestRefusals(t *testing.T) {
	const exchangeKey = "ZXhjaGFuZ2UgZXhjaGFuZ2UgZXhjaGFuZ2UgZXhjaGE="
	for _, refusal := range []struct {
		example        charttest.Example
		values, reason string
	}{
		{"exchange", "role=,image.registry=", "required: image.registry, role"},
		{"exchange", "role=both", "'exchange', 'partner'"},
		{"exchange", "registry.replica=3", "'replica' not allowed"},
		{"exchange", "routeServerASN=4294967296", "/routeServerASN"},
		{"exchange", "partner.rootKey=" + exchangeKey, "one operator would control both"},
		{"exchange", "partner.rootKey=root.key", "/partner/rootKey"},
		{"exchange", "partner.registry=registry.exchange.example:443", "each operator must run its own"},
		{"exchange", "partner.ca=ca.crt", "BEGIN CERTIFICATE"},
		{"exchange", "partner.ca=-----BEGIN CERTIFICATE----- -----BEGIN PRIVATE KEY-----", "partner.ca holds a private key"},
		{"exchange", "routeServer.endpoint=192.0.2.1:443", "routeServer.endpoint must be a DNS name"},
		{"exchange", "exchange.registry=https://registry.example", "exchange.registry must be a DNS name"},
		{"exchange", "routeServer.endpoint=registry.exchange.example:7179", "needs its own"},
		{"exchange", "admins.keys=null", "keys"},
		{"exchange", "admins.emails={noc@example.net}", "needs oidc.issuer"},
		{"exchange", "oidc.issuer=https://id.example", "go together"},
		{"exchange", "envoy.rateLimit.burst=1", "at least"},
		{"exchange", "routeServer.pairs=17", "/routeServer/pairs"},
		{"exchange", "exchange.registry=pair-1.rs.exchange.example:443", "may not be called pair-1"},
		{"exchange", "routeServer.filters.disabled={aspa}", "'prefix-length'"},
		{"exchange", "routeServer.rpki.caches={rtr.example}", "a host and a port"},
		{"exchange", "routeServer.selection.rankings=8", "needs `load`"},
		{"exchange", "blackholeNextHops={192.0.2.66,192.0.2.67}", "one address for each IP version"},
		{"exchange", "peeringLANs={192.0.2.0}", "/peeringLANs/0"},
		{"partner", "routeServer.selection.load.maxAge=1m", "is for the exchange"},
		{"exchange", "portal.endpoint=portal.exchange.example:443", "portal.endpoint needs oidc.issuer"},
		{"partner", "portal.endpoint=registry.partner.example:443", "portal.endpoint has the host of another"},
		{"partner", "portal.endpoint=https://portal.example", "portal.endpoint must be a DNS name"},
		{"partner", "certificates.portal.secret=ixward-public-tls", "must differ"},
		{"partner", "oidc.jwksURI=http://id.example/keys", "/oidc/jwksURI"},
		{"partner", "filterFleet.endpoint=filter.partner.example:443", "filterFleet is for the exchange"},
		{"exchange-fleet", "filterFleet.endpoint=", "needs filterFleet.endpoint"},
		{"exchange-fleet", "filterFleet.endpoint=192.0.2.1:443", "filterFleet.endpoint must be a DNS name"},
		{"exchange-fleet", "filterFleet.endpoint=pair-2.rs.exchange.example:443", "clashes with rs.exchange.example"},
		{"exchange-fleet", "routeServer.endpoint=slot-2.filter.exchange.example:443", "clashes with slot-2"},
		{"exchange-fleet", "filterFleet.slots[0].addresses={192.0.2.200/24}", "not valid ipv4"},
		{"partner-splitbox", "splitBox.role=entry", "the partner may have splitBox.role processor alone"},
		{"exchange", "splitBox.role=processor", "the exchange may have splitBox.role entry alone"},
		{"partner-splitbox", "splitBox.endpoint=", "needs splitBox.endpoint"},
		{"partner-splitbox", "splitBox.endpoint=192.0.2.1:443", "splitBox.endpoint must be a DNS name"},
		{"partner", "splitBox.endpoint=box.example:443,splitBox.port.interface=lan,splitBox.slots[0].number=0,splitBox.slots[0].addresses={192.0.2.9}", "at least two processors"},
		{"partner-splitbox", "splitBox.slots[0].number=16", "/splitBox/slots/0/number"},
		{"partner-splitbox", "splitBox.port.mtu=1400", "/splitBox/port/mtu"},
		{"exchange-fleet", "splitBox.endpoint=filter.exchange.example:443", "splitBox.endpoint clashes with filter.exchange.example"},
		{"member-host", "splitBox.rules=rules: []", "would guard nothing"},
		{"member-packets", "splitBox.outside.interface=eth1", "either an interface or an sriov pool"},
		{"member-packets", "splitBox.inside.interface=a\\,qpairs=9", "/splitBox/inside/interface"},
		{"member-packets", "splitBox.settings.key=other.key", "'key' not allowed"},
		{"member-packets", "persistence.enabled=false", "need persistence.enabled"},
		{"member-packets", "instance=1", "one SplitBox client and one tunnel"},
		{"member-packets", "surelink.attachment=", "needs surelink.attachment"},
		{"member-packets", "surelink.links[0].peer.asn=64501", "names AS64501 twice"},
		{"member-host", "surelink.links[0].peer.asn=64501", "needs surelink.endpoints"},
		{"member-host", "surelink.endpoints[0].network=fabric,surelink.endpoints[0].address=192.0.2.10", "set surelink.guardedAtBoot"},
		{"member-host", "filter.audit.interface=eth1", "would trust no filter"},
		{"member-host", "bgp.neighbours[0].address=192.0.2.1,bgp.neighbours[0].flowspec=true", "needs filter.attestation"},
		{"member-filter", "filter.attestation.measurements={abc}", "/filter/attestation/measurements/0"},
		{"exchange", "monitoring.grafana.enabled=true", "Grafana needs one source"},
		{"exchange-monitoring", "monitoring.grafana.prometheusURL=http://prometheus.example", "Grafana needs one source"},
		{"exchange-monitoring", "monitoring.alerts.disabled={IxwardAgentDown}", "no alert named IxwardAgentDown"},
		{"exchange-monitoring", "monitoring.prometheus.alertmanagers={http://alerts.example}", "/monitoring/prometheus/alertmanagers/0"},
		{"member-monitoring", "monitoring.interval=5m", "/monitoring/interval"},
		{"member-host", "keySecret=", "required: keySecret"},
		{"member-host", "partner.rootKey=" + exchangeKey, "both shares"},
		{"member-host", "network.mode=service", "'host', 'multus'"},
		{"member-host", "network.mode=multus", "needs network.attachment"},
		{"member-host", "bgp.port=179", "only root"},
		{"member-host", "bgp.addresses={192.0.2.101/24}", "not valid ipv4"},
		{"member-host", "bgp.addresses={2001:db8::1}", "set bgp.routerID"},
		{"member-host", "instance=2", "/instance"},
		{"member-host", "filters.disabled={irr}", "'path-length'"},
		{"member-host", "importPolicy.rules[0].neighbour=AS64501", "'action'"},
		{"member-host", "shadow.classicServers[0].address=192.0.2.250,shadow.classicServers[0].role=none", "take no role"},
		{"member-packets", "surelink.socketFolder=/var/lib/links", "both pods on one node"},
		{"member-multus", "network.mode=host", "needs a nodeSelector"},
	} {
		_, err := refusal.example.Template("ix", "--set", refusal.values)
		assert.ErrorContains(t, err, refusal.reason, refusal.values)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const text = "a\"b' #c: {{ fail \"d\" }} \\n\nrole: partner"
	objects := charttest.Example("partner").Render(t, "ix", "--set-literal", "oidc.audience="+text)
	var registry struct{ OIDC struct{ Audience string } }
	require.NoError(t, yaml.Unmarshal([]byte(charttest.Get[corev1.ConfigMap](t, objects, "ConfigMap", "ixward-registry").Data["registry.yaml"]), &registry))
	assert.Equal(t, text, registry.OIDC.Audience)

	envoy, err := yaml.YAMLToJSON([]byte(charttest.Get[corev1.ConfigMap](t, objects, "ConfigMap", "ixward-envoy").Data["envoy.yaml"]))
	require.NoError(t, err)
	assert.Contains(t, string(envoy), `"audiences":[`+strconv.Quote(text)+`]`)
}

// workloads gives each Deployment and StatefulSet as a StatefulSet, whose pod template is in the same place.
func workloads(t *testing.T, objects charttest.Objects) (found []*appsv1.StatefulSet) {
	for _, object := range objects {
		if kind := object.GetKind(); kind == "Deployment" || kind == "StatefulSet" {
			found = append(found, charttest.Get[appsv1.StatefulSet](t, objects, kind, object.GetName()))
		}
	}
	require.NotEmpty(t, found)
	return found
}

func TestEveryPodIsConfined(t *testing.T) {
	capabilities := map[string][]corev1.Capability{
		"member-filter agent": {"NET_RAW"}, "member-packets splitbox": {"IPC_LOCK"}, "member-packets tunnel": {"NET_ADMIN"},
	}
	for _, example := range examples {
		for _, workload := range workloads(t, example.Render(t, "ix")) {
			pod := workload.Spec.Template.Spec
			assert.Equal(t, corev1.SeccompProfileTypeRuntimeDefault, pod.SecurityContext.SeccompProfile.Type, workload.Name)
			needsTheAPI := workload.Name == "ixward-operator" || strings.HasSuffix(workload.Name, "-prometheus")
			assert.Equal(t, needsTheAPI, *pod.AutomountServiceAccountToken, workload.Name)
			assert.NotNil(t, pod.Containers[0].ReadinessProbe, workload.Name)
			for _, container := range append(pod.InitContainers, pod.Containers...) {
				name := string(example) + " " + container.Name
				// The agent shares its socket with the client.
				root := capabilities[name] != nil || name == "member-packets agent"
				assert.Equal(t, root, *cmp.Or(container.SecurityContext.RunAsUser, pod.SecurityContext.RunAsUser) == 0, name)
				container.SecurityContext.RunAsUser = nil
				assert.Equal(t, &corev1.SecurityContext{
					AllowPrivilegeEscalation: new(false),
					ReadOnlyRootFilesystem:   new(true),
					Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: capabilities[name]},
				}, container.SecurityContext, name)
				assert.True(t, !container.Resources.Requests.Cpu().IsZero() && !container.Resources.Requests.Memory().IsZero(), name)
			}
		}
	}
}

func TestCertManagerFillsTheSecretsThatPodsMount(t *testing.T) {
	objects := charttest.Example("partner").Render(t, "ix")
	var issued, mounted []string
	for _, object := range objects {
		if secret, _, _ := unstructured.NestedString(object.Object, "spec", "secretName"); strings.HasSuffix(secret, "-tls") {
			issued = append(issued, secret)
			usages, _, _ := unstructured.NestedStringSlice(object.Object, "spec", "usages")
			if secret == "ixward-envoy-tls" || secret == "ixward-operator-tls" {
				assert.Contains(t, usages, "client auth", secret)
			} else {
				assert.Contains(t, usages, "server auth", secret)
			}
		}
	}
	for _, workload := range workloads(t, objects) {
		for _, volume := range workload.Spec.Template.Spec.Volumes {
			if volume.Secret != nil && volume.Name != "database" {
				mounted = append(mounted, volume.Secret.SecretName)
			}
		}
	}
	assert.Len(t, mounted, 5)
	assert.ElementsMatch(t, mounted, issued)
}
