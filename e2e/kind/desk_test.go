//go:build e2e

package kind

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"ixward/images"
	"ixward/images/archive"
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

const deskImage = "desk:e2e"

// Only the last steps need these.
var packetImages = []string{"ixward-filter", "ixward-placement", "ixward-splitbox", "ixward-surelink"}

// packImages takes the place of building. It returns a way to wait for the archives that the install needs, and for
// the others.
func packImages(t *testing.T) (wait func(*testing.T) (first, later []string)) {
	needed, values := []archive.Image{standIn(t, deskImage, "sleep", "ixward")}, "image: {registry: localhost, tag: "+firstTag+"}\n"
	if sandboxed() {
		standIns, named := envoyAndPostgreSQL(t)
		needed, values = append(needed, standIns...), values+named
	}
	var others []archive.Image
	for name := range images.Programs {
		if image := images.Describe(name, "bin", "localhost", firstTag); slices.Contains(packetImages, name) {
			others = append(others, image)
		} else {
			needed = append(needed, image)
		}
	}
	folder := t.TempDir()
	var files []string
	packed := meanwhile(func() (err error) {
		for index, image := range slices.Concat(needed, others) {
			files = append(files, filepath.Join(folder, fmt.Sprint(index, ".tar")))
			err = errors.Join(err, image.Write(files[index]))
		}
		return err
	})
	return func(t *testing.T) (first, later []string) {
		write(t, imagesFile, values)
		must(t, packed())
		return files[:len(needed)], files[len(needed):]
	}
}

// publishNextTag takes the place of a new version of some images.
func publishNextTag(t *testing.T, components ...string) {
	var commands [][]string
	for _, node := range nodes {
		for _, component := range components {
			image := "localhost/ixward-" + component + ":"
			commands = append(commands, []string{engine(), "exec", node, "ctr", "--namespace=k8s.io", "images", "tag", "--force", image + firstTag, image + nextTag})
		}
	}
	together(t, commands...)
}

// startDesk starts the pod in which the command line runs, because only the cluster's DNS has the operators' names.
func startDesk(t *testing.T) {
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
`, os.Getuid(), "localhost/"+deskImage))
}

func atDesk(arguments ...string) []string {
	return append(kubectl("default", "exec", "desk", "--", "ixward"), arguments...)
}
