//go:build e2e

package kind

import (
	"os"
	"strings"
	"testing"
)

const (
	clusterName  = "ixward-e2e"
	controlPlane = clusterName + "-control-plane"
	worker       = clusterName + "-worker"
	// The folder for all that people would write by hand. The nodes and the routers have it as /desk.
	desk = "desk"
)

var nodes = []string{controlPlane, worker}

const clusterConfig = `
kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
nodes:
  - role: control-plane
    extraMounts: &mounts
      - {hostPath: desk, containerPath: /desk}
      - {hostPath: node-images, containerPath: /kind/images}
  - role: worker
    extraMounts: *mounts
kubeadmConfigPatches:
  - |
    kind: InitConfiguration
    nodeRegistration: {taints: []}
`

// engine runs the nodes: podman in the sandbox, and otherwise Docker.
func engine() string {
	if sandboxed() {
		return "podman"
	}
	return "docker"
}

func sandboxed() bool { return os.Getenv("IXWARD_SANDBOX") != "" }

// startCluster makes a cluster of two nodes that both run pods, and points kubectl and helm at it.
// The script that runs the suite removes it, and the routers.
func startCluster(t *testing.T) {
	t.Setenv("KUBECONFIG", absolute(t, "kubeconfig"))
	must(t, os.Mkdir(desk, 0o755))
	must(t, os.Mkdir("node-images", 0o755))
	create := []string{"kind", "create", "cluster", "--name", clusterName, "--config", "cluster.yaml"}
	if sandboxed() {
		write(t, "cluster.yaml", clusterConfig+offlineConfig)
		create = append(create, "--image", makeNodeImage(t))
	} else {
		write(t, "cluster.yaml", clusterConfig)
	}
	// kind gives a node only 30 seconds to boot, and removes a cluster that failed.
	insist(t, create...)
	t.Cleanup(func() {
		if t.Failed() {
			describeCluster(t)
		}
	})
	if sandboxed() {
		routePods(t)
		addVolumes(t)
	}
	publishNames(t)
}

// inContainer runs a command on a node or a router.
func inContainer(t *testing.T, name string, command ...string) {
	t.Helper()
	run(t, append([]string{engine(), "exec", name}, command...)...)
}

// load gives both nodes some archives of images.
func load(files ...string) error {
	return all(append([]string{"kind", "load", "image-archive", "--name", clusterName}, files...))
}

// publishNames stands in for the operators' public DNS: any name under NAMESPACE.example leads to the Envoy there.
// Nothing is forwarded, so no query leaves the cluster.
func publishNames(t *testing.T) {
	apply(t, `
apiVersion: v1
kind: ConfigMap
metadata: {name: coredns, namespace: kube-system}
data:
  Corefile: |
    . {
        health
        ready
        template ANY ANY {
            rcode NXDOMAIN
        }
    }
    example cluster.local {
        errors
        rewrite stop {
            name regex ^[a-z0-9.-]+\.([a-z]+)\.example\.$ ixward-envoy.{1}.svc.cluster.local.
            answer auto
        }
        kubernetes cluster.local
    }
`)
	insist(t, kubectl("kube-system", "scale", "deployment/coredns", "--replicas=1")...)
	insist(t, kubectl("kube-system", "delete", "pod", "--selector=k8s-app=kube-dns", "--wait=false")...)
}

// describeCluster prints what it takes to understand a failure.
func describeCluster(t *testing.T) {
	show := func(arguments ...string) string {
		output, err := try("", append([]string{"kubectl", "--request-timeout=30s"}, arguments...)...)
		if err != nil {
			return err.Error()
		}
		return output
	}
	t.Log("\n" + show("get", "nodes,pods,persistentvolumeclaims", "--all-namespaces", "--output=wide"))
	t.Log("\n" + show("get", "events", "--all-namespaces", "--field-selector=type=Warning", "--sort-by=.lastTimestamp"))
	pods := show("get", "pods", "--all-namespaces", "--field-selector=metadata.namespace!=kube-system",
		`--output=jsonpath={range .items[*]}{.metadata.namespace}/{.metadata.name} {end}`)
	for _, pod := range strings.Fields(pods) {
		if namespace, name, found := strings.Cut(pod, "/"); found {
			t.Logf("── %s\n%s", pod, show("logs", "--namespace", namespace, name, "--all-containers", "--tail=30"))
		}
	}
}
