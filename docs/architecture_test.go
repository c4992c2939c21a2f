// Package docs_test holds the tree to what architecture.md says of its imports.
package docs_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func output(t *testing.T, program string, arguments ...string) []byte {
	command := exec.Command(program, arguments...)
	command.Dir, command.Stderr = "..", os.Stderr
	said, err := command.Output()
	require.NoError(t, err)
	return said
}

// withoutIO returns the crates in the first column of the page's table of them.
func withoutIO(t *testing.T, page string) map[string]bool {
	_, table, found := strings.Cut(page, "| Without I/O |")
	require.True(t, found)
	table, _, _ = strings.Cut(table, "\n\n")
	crates := map[string]bool{}
	for _, row := range strings.Split(table, "\n")[1:] {
		for _, name := range regexp.MustCompile("`([a-z-]+)`").FindAllStringSubmatch(strings.Split(row, "|")[1], -1) {
			crates["ixward-"+name[1]] = true
		}
	}
	require.NotEmpty(t, crates)
	return crates
}

func TestCratesDependOneWay(t *testing.T) {
	var workspace struct {
		Root     string `json:"workspace_root"`
		Packages []struct {
			Name         string
			Manifest     string `json:"manifest_path"`
			Dependencies []struct {
				Name, Kind, Path string
				Optional         bool
			}
		}
	}
	require.NoError(t, json.Unmarshal(output(t, "cargo", "metadata", "--no-deps", "--format-version=1"), &workspace))
	page, err := os.ReadFile("architecture.md")
	require.NoError(t, err)
	pure := withoutIO(t, string(page))
	services := filepath.Join(workspace.Root, "services")
	libraries := filepath.Join(services, "lib")

	for _, crate := range workspace.Packages {
		if !strings.HasPrefix(crate.Manifest, services) {
			continue
		}
		if parent, name := filepath.Split(filepath.Dir(crate.Manifest)); parent == libraries+"/" {
			assert.Regexp(t, "`"+name+"(`|::)", string(page), "architecture.md does not place %s", name)
		}
		for _, needed := range crate.Dependencies {
			if needed.Kind == "dev" {
				continue
			}
			ours := needed.Path != ""
			assert.False(t, ours && filepath.Dir(needed.Path) != libraries, "%s needs %s, which is no library", crate.Name, needed.Name)
			doesIO := ours && !pure[needed.Name] && needed.Name != "ixward-proto" || needed.Name == "tokio" || needed.Name == "tonic"
			assert.False(t, pure[crate.Name] && doesIO && !needed.Optional, "%s needs %s, which does I/O", crate.Name, needed.Name)
		}
	}
}

func TestGoProgramsImportOnlyWhatIsShared(t *testing.T) {
	for folder, program := range map[string]string{
		"services/registry": "ixward-registry", "services/placement": "ixward-placement", "operators": "ixward-operator",
	} {
		for name := range strings.FieldsSeq(string(output(t, "go", "list", "-deps", "./"+folder+"/cmd/"+program))) {
			if strings.HasPrefix(name, "ixward/") {
				assert.Regexp(t, "^ixward/("+folder+"|services/internal|proto/go)/", name, "%s imports it", program)
			}
		}
	}
}
