//go:build e2e

package kind

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

const (
	routeServerASN = 64496
	routeServer    = "routeserver/ixward-route-server"
	routeServerPod = "ixward-route-server-0"
	databasePod    = "ixward-postgresql-0"
)

// A domain is the exchange or the partner. Its name is also its role, its namespace and its folder on the desk.
type domain string

const exchange, partner domain = "exchange", "partner"

var domains = []domain{exchange, partner}

func (d domain) host() string     { return "registry." + string(d) + ".example" }
func (d domain) registry() string { return d.host() + ":443" }

// file is a path that holds both here and in the desk's pod.
func (d domain) file(name string) string { return desk + "/" + string(d) + "/" + name }

func (d domain) kubectl(arguments ...string) []string { return kubectl(string(d), arguments...) }

// helm installs or upgrades the domain's release.
func (d domain) helm(verb string, flags ...string) []string {
	values := []string{"-f", operatorsFile, "-f", imagesFile, "-f", pairsFile, "-f", d.file("values.yaml")}
	return helm(string(d), slices.Concat([]string{verb, "ixward", "charts/ixward"}, values, additions(string(d)), flags)...)
}

func (d domain) name() string { return string(d) }

// ixward is a command of the domain's admin, through Envoy.
func (d domain) ixward(arguments ...string) []string {
	connection := []string{"--registry", d.registry(), "--ca", d.file("ca.crt"), "--key", d.file("admin.key")}
	return atDesk(slices.Concat(arguments, connection)...)
}

func inBoth(command func(domain) []string) [][]string {
	return [][]string{command(exchange), command(partner)}
}

func requestCertificate(t *testing.T, days int, flags ...string) {
	request := []string{"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-days", fmt.Sprint(days)}
	run(t, append(request, flags...)...)
}

// issueCertificate writes the public one, with a new key.
func (d domain) issueCertificate(t *testing.T, days int) {
	requestCertificate(t, days, "-subj", "/CN="+d.host(), "-CA", d.file("ca.crt"), "-CAkey", d.file("ca.key"),
		"-addext", "subjectAltName=DNS:"+d.host(), "-addext", "basicConstraints=CA:FALSE",
		"-keyout", d.file("tls.key"), "-out", d.file("tls.crt"))
}

// certificateSecret is the command that makes the public one's Secret.
func (d domain) certificateSecret(flags ...string) []string {
	return append(d.kubectl("create", "secret", "tls", "ixward-public-tls", "--cert", d.file("tls.crt"), "--key", d.file("tls.key")), flags...)
}

// prepare makes the domain's keys, certificates and values, and returns its section of the operators' public facts.
func (d domain) prepare(t *testing.T, replicas int) string {
	must(t, os.Mkdir(d.file(""), 0o755))
	root, admin := run(t, "ixward", "key", "new", d.file("root.key")), run(t, "ixward", "key", "new", d.file("admin.key"))
	requestCertificate(t, 365, "-subj", "/CN="+string(d)+" CA", "-keyout", d.file("ca.key"), "-out", d.file("ca.crt"))
	d.issueCertificate(t, 365)

	// A kind cluster has no load balancer, and its nodes may have two cores. The routes are from a block that is
	// reserved for tests, and so are bogons.
	var filter string
	if d == exchange {
		filter = `filterFleet: {endpoint: "filter.exchange.example:443"}`
	}
	write(t, d.file("values.yaml"), filter+fmt.Sprintf(`
role: %[1]s
routeServerASN: %[2]d
admins: {keys: [%[3]q]}
peeringLANs: [203.0.113.0/24]
blackholeNextHops: [203.0.113.66]
routeServer:
  endpoint: "rs.%[1]s.example:443"
  filters: {disabled: [bogon-prefix]}
  resources: &small {requests: {cpu: 20m}}
splitBox: {endpoint: "splitbox.%[1]s.example:443"}
registry: {replicas: %[4]d, resources: *small}
envoy: {replicas: %[4]d, resources: *small, service: {type: ClusterIP}}
postgresql: {resources: *small}
`, d, routeServerASN, admin, replicas))

	ca, err := os.ReadFile(d.file("ca.crt"))
	must(t, err)
	return fmt.Sprintf("%s: {rootKey: %q, registry: %q, ca: %q}\n", d, root, d.registry(), ca)
}

// makeNamespace makes all that must exist before the chart is installed.
func (d domain) makeNamespace(t *testing.T) {
	run(t, "kubectl", "create", "namespace", string(d))
	run(t, "kubectl", "label", "namespace", string(d), "pod-security.kubernetes.io/enforce=restricted")
	run(t, d.kubectl("create", "secret", "generic", "ixward-root-key", "--from-file", d.file("root.key"))...)
	run(t, d.certificateSecret()...)
}

// awaitHealth waits until the operator and `ixward check` both find all well, in both domains.
func awaitHealth(t *testing.T) {
	t.Helper()
	insistOnAll(t, inBoth(func(d domain) []string { return d.kubectl("wait", routeServer, "--for=condition=Available") })...)
	insistOnAll(t, inBoth(func(d domain) []string { return d.ixward("check") })...)
}

// await waits for conditions of the RouteServer.
func (d domain) await(t *testing.T, conditions ...string) {
	t.Helper()
	for _, condition := range conditions {
		insist(t, d.kubectl("wait", routeServer, "--for=condition="+condition)...)
	}
}

// admitPackets lets pods that forward packets into the namespace.
func (d domain) admitPackets(t *testing.T) {
	insist(t, "kubectl", "label", "namespace", string(d), "--overwrite", "pod-security.kubernetes.io/enforce=privileged")
}

// pod returns one field of a pod.
func (d domain) pod(t *testing.T, name, field string) string {
	return insist(t, d.kubectl("get", "pod", name, "--output=jsonpath={"+field+"}")...)
}

// kill sends SIGKILL to a pod's program.
func (d domain) kill(t *testing.T, pod string) {
	container := strings.TrimPrefix(d.pod(t, pod, ".status.containerStatuses[0].containerID"), "containerd://")
	inContainer(t, d.pod(t, pod, ".spec.nodeName"), "ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=SIGKILL", container)
}

// killOne does that to one pod of each component.
func (d domain) killOne(t *testing.T, components ...string) {
	for _, component := range components {
		d.kill(t, insist(t, d.kubectl("get", "pods", selector(component), "--output=jsonpath={.items[0].metadata.name}")...))
	}
}

// selector is kubectl's flag for the pods of some components.
func selector(components ...string) string {
	return "--selector=app.kubernetes.io/component in (" + strings.Join(components, ",") + ")"
}

// pods returns the IDs of the pods of some components.
func (d domain) pods(t *testing.T, components ...string) []string {
	return strings.Fields(insist(t, d.kubectl("get", "pods", selector(components...), "--output=jsonpath={.items[*].metadata.uid}")...))
}

// replacing runs an action, and waits until all pods that the components had before it have gone, in both domains.
func replacing(t *testing.T, components []string, action func()) {
	t.Helper()
	pods := func() []string { return slices.Concat(exchange.pods(t, components...), partner.pods(t, components...)) }
	old := pods()
	if len(old) < len(domains)*len(components) {
		t.Fatalf("%v have only %d pods", components, len(old))
	}
	action()
	eventually(t, fmt.Sprint("the old pods to go, of ", components), func() error {
		for _, pod := range pods() {
			if slices.Contains(old, pod) {
				return fmt.Errorf("the pod %s is still there", pod)
			}
		}
		return nil
	})
}
