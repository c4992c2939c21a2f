//go:build e2e

package kind

import (
	"fmt"
	"os"
	"testing"

	"ixward/images"
)

const (
	operatorsFile = desk + "/operators.yaml"
	// imagesFile holds the values that name this cluster's images.
	imagesFile = desk + "/images.yaml"
	// pairsFile holds the number of pairs, on which the operators agree.
	pairsFile = desk + "/pairs.yaml"
	// An upgrade goes to the same programs under another tag, which replaces the pods as a new version would.
	firstTag, nextTag = "first", "next"
)

// loadImages takes the place of building and pushing.
func loadImages(t *testing.T) {
	for name := range images.Programs {
		first := images.Describe(name, "bin", "localhost", firstTag)
		load(t, first)
		for _, node := range nodes {
			inContainer(t, node, "ctr", "--namespace=k8s.io", "images", "tag", first.Reference, "localhost/"+name+":"+nextTag)
		}
	}
	values := "image: {registry: localhost, tag: " + firstTag + "}\n"
	if sandboxed() {
		values += envoyAndPostgreSQL(t)
	}
	write(t, imagesFile, values)
}

// startDesk starts the pod in which the command line runs, because only the cluster's DNS has the operators' names.
func startDesk(t *testing.T) {
	image := standIn(t, "desk:e2e", "sleep", "ixward")
	load(t, image)
	apply(t, fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: desk, namespace: default}
spec:
  securityContext: {runAsUser: %d}
  containers:
    - name: desk
      image: %q
      args: [infinity]
      volumeMounts: [{name: desk, mountPath: /desk}, {name: tmp, mountPath: /tmp}]
  volumes: [{name: desk, hostPath: {path: /desk}}, {name: tmp, emptyDir: {}}]
`, os.Getuid(), image.Reference))
}

func atDesk(arguments ...string) []string {
	return append(kubectl("default", "exec", "desk", "--", "ixward"), arguments...)
}
