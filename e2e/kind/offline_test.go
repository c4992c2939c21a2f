//go:build e2e

package kind

// What kind's own node image brings with it, made from this machine's programs instead.

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"ixward/images/archive"
)

const volumesPerNode = 10

// offlineConfig continues clusterConfig. With no leader elections, nothing restarts because the machine is slow.
const offlineConfig = `
  - |
    kind: InitConfiguration
    patches: {directory: /kind/patches}
  - |
    kind: ClusterConfiguration
    imageRepository: localhost
    dns: {imageTag: e2e}
    etcd:
      local: {imageTag: 3.4.16-0, dataDir: /tmp/etcd}
    controllerManager:
      extraArgs: {leader-elect: "false", node-monitor-grace-period: 10m}
    scheduler:
      extraArgs: {leader-elect: "false"}
  - |
    kind: KubeletConfiguration
    cgroupDriver: cgroupfs
    cgroupRoot: /
  - |
    kind: KubeProxyConfiguration
    conntrack: {maxPerCore: 0, tcpEstablishedTimeout: 0s, tcpCloseWaitTimeout: 0s}
featureGates: {KubeletInUserNamespace: true}
networking: {disableDefaultCNI: true, kubeProxyMode: nftables}
`

// makeNodeImage returns the name of the node's image, and makes the images that a node imports when it starts.
func makeNodeImage(t *testing.T) string {
	const name = "localhost/ixward-node:e2e"
	run(t, "podman", "import", "--change", `ENTRYPOINT ["/usr/local/bin/entrypoint"]`, "--change", "STOPSIGNAL SIGRTMIN+3",
		"--change", "ENV PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "node.tar", name)

	_, version, _ := strings.Cut(run(t, "kube-apiserver", "--version"), " ")
	for image, programs := range map[string][]string{
		"kube-apiserver:" + version:          {"kube-apiserver"},
		"kube-controller-manager:" + version: {"kube-controller-manager"},
		"kube-scheduler:" + version:          {"kube-scheduler"},
		"kube-proxy:" + version:              {"kube-proxy", "nft"},
		"etcd:3.4.16-0":                      {"etcd"},
		"coredns:e2e":                        {"coredns"},
	} {
		must(t, standIn(t, image, programs...).Write(filepath.Join("node-images", programs[0]+".tar")))
	}
	pause := standIn(t, "pause:e2e", "sleep")
	pause.Command = []string{"infinity"}
	must(t, pause.Write("node-images/pause.tar"))
	return name
}

func standIn(t *testing.T, name string, programs ...string) archive.Image {
	image := archive.Image{Reference: "localhost/" + name}
	for _, name := range programs {
		image.Programs = append(image.Programs, program(t, name))
	}
	return image
}

// envoyAndPostgreSQL returns stand-ins for their makers' images, and the values that name them.
func envoyAndPostgreSQL(t *testing.T) ([]archive.Image, string) {
	servers, err := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	must(t, err)
	if len(servers) == 0 {
		t.Fatal("Debian's postgresql is not installed")
	}
	home := filepath.Dir(filepath.Dir(servers[len(servers)-1]))
	postgres := standIn(t, "postgres:e2e", "sh", "rm", "mv", "chmod")
	for _, name := range []string{"postgres", "initdb", "pg_ctl", "psql", "pg_isready", "pg_dump", "pg_restore"} {
		postgres.Programs = append(postgres.Programs, filepath.Join(home, "bin", name))
	}
	// PostgreSQL looks for its modules beside its programs' folder.
	postgres.Files = map[string]string{
		"/usr/local/lib/plpgsql.so":       home + "/lib/plpgsql.so",
		"/usr/local/lib/dict_snowball.so": home + "/lib/dict_snowball.so",
	}
	for _, file := range []string{"/bin/sh", "/usr/share/zoneinfo/UTC", "/usr/share/postgresql/" + filepath.Base(home)} {
		postgres.Files[file] = file
	}
	postgres.Texts = map[string]string{"/etc/passwd": "postgres:x:999:999::/:/bin/sh\n"}
	return []archive.Image{postgres, standIn(t, "envoy:e2e", "envoy")},
		"envoy: {image: localhost/envoy:e2e}\npostgresql: {image: localhost/postgres:e2e}\n"
}

// routePods tells each node where the other's pods are.
func routePods(t *testing.T) {
	for node, other := range map[string]string{controlPlane: worker, worker: controlPlane} {
		insist(t, "kubectl", "wait", "node", other, "--for=jsonpath={.spec.podCIDR}")
		pods := insist(t, "kubectl", "get", "node", other, "--output=jsonpath={.spec.podCIDR}")
		address := insist(t, "kubectl", "get", "node", other, `--output=jsonpath={.status.addresses[?(@.type=="InternalIP")].address}`)
		inContainer(t, node, "ip", "route", "add", pods, "via", address)
	}
}

// addVolumes gives the default storage class some folders on each node.
func addVolumes(t *testing.T) {
	var volumes strings.Builder
	for _, node := range nodes {
		mkdir := []string{"mkdir", "--parents"}
		for number := range volumesPerNode {
			folder := fmt.Sprint("/var/volumes/", number)
			mkdir = append(mkdir, folder)
			fmt.Fprintf(&volumes, `---
apiVersion: v1
kind: PersistentVolume
metadata: {name: %[1]s-%[2]d}
spec:
  storageClassName: standard
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteOnce]
  local: {path: %[3]s}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%[1]s]}]}]
`, node, number, folder)
		}
		inContainer(t, node, mkdir...)
	}
	apply(t, volumes.String())
}
