package archive_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"ixward/images/archive"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func write(t *testing.T, image archive.Image) string {
	file := filepath.Join(t.TempDir(), "image.tar")
	must(file, image.Write(file))(t)
	return file
}

func unpack(t *testing.T, file string) string {
	folder := t.TempDir()
	must(exec.Command("tar", "-xf", file, "-C", folder).Output())(t)
	return folder
}

func decode(t *testing.T, file string, value any) {
	must(value, json.Unmarshal(must(os.ReadFile(file))(t), value))(t)
}

var sample = archive.Image{
	Reference: "localhost/cat:test",
	Programs:  []string{"/bin/cat"},
	Texts:     map[string]string{"/etc/greeting": "hello\n"},
	User:      "65532:65532",
}

func TestAnImageRunsWithNothingButItsOwnFiles(t *testing.T) {
	folder := unpack(t, write(t, sample))
	var manifest []struct {
		Config           string
		RepoTags, Layers []string
	}
	decode(t, filepath.Join(folder, "manifest.json"), &manifest)
	var config struct {
		Config struct {
			Entrypoint []string
			User       string
		}
		RootFS struct {
			Digests []string `json:"diff_ids"`
		}
	}
	decode(t, filepath.Join(folder, manifest[0].Config), &config)
	layer := filepath.Join(folder, manifest[0].Layers[0])
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(must(os.ReadFile(layer))(t)))
	if manifest[0].RepoTags[0] != sample.Reference || config.Config.User != sample.User || config.RootFS.Digests[0] != digest {
		t.Fatalf("%+v and %+v do not describe the layer %s", manifest, config, digest)
	}

	run := exec.Command("unshare", "--map-root-user", "--root", unpack(t, layer), config.Config.Entrypoint[0], "/etc/greeting")
	if output, err := run.CombinedOutput(); err != nil || string(output) != "hello\n" {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestTheSameInputGivesTheSameBytes(t *testing.T) {
	if !bytes.Equal(must(os.ReadFile(write(t, sample)))(t), must(os.ReadFile(write(t, sample)))(t)) {
		t.Fatal("two builds differ")
	}
}

func TestAMissingProgramIsNamed(t *testing.T) {
	image := archive.Image{Reference: "localhost/none:test", Programs: []string{"bin/absent"}}
	if err := image.Write(filepath.Join(t.TempDir(), "image.tar")); err == nil || !strings.Contains(err.Error(), "bin/absent") {
		t.Fatalf("the error is %v", err)
	}
}
