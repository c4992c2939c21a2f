package images

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"ixward/images/archive"
)

func TestContainerfilesInstallTheSameDrivers(t *testing.T) {
	for _, image := range []string{"ixward-filter", "ixward-splitbox"} {
		text, err := os.ReadFile(image + "/Containerfile")
		if err != nil {
			t.Fatal(err)
		}
		for _, driver := range drivers {
			if name := "librte-" + strings.ReplaceAll(driver, "_", "-"); !strings.Contains(string(text), name) {
				t.Errorf("%s lacks %s", image, name)
			}
		}
	}
}

func TestContainerfilesMakeTheSameImages(t *testing.T) {
	files, _ := filepath.Glob("*/Containerfile")
	if len(files) != len(Programs) {
		t.Fatalf("%v are not one for each of %v", files, Programs)
	}
	for name, programs := range Programs {
		text, err := os.ReadFile(filepath.Join(name, "Containerfile"))
		if err != nil {
			t.Fatal(err)
		}
		entryPoint := fmt.Sprintf("ENTRYPOINT [%q]\n", archive.ProgramFolder+"/"+programs[0])
		licences := fmt.Sprintf("%s /out%s %s ", licenceScript, licenceFolder, strings.Join(programs, " "))
		for _, part := range []string{entryPoint, "USER " + User + "\n", publicRoots, licences} {
			if !strings.Contains(string(text), part) {
				t.Errorf("%s's Containerfile lacks %q", name, part)
			}
		}
		if build, serves := Pages[name]; serves && !strings.Contains(string(text), "/dist/"+build+" "+pagesFolder+build+"\n") {
			t.Errorf("%s's Containerfile does not add the %s", name, build)
		}
		for _, program := range programs {
			if !strings.Contains(string(text), "/"+program+" ") {
				t.Errorf("%s's Containerfile does not add %s", name, program)
			}
		}
	}
}

func TestImagesHaveTheNoticesOfWhatTheyLink(t *testing.T) {
	t.Chdir("..")
	for name := range Programs {
		image := Describe(name, "bin", "localhost", "test")
		require.NoError(t, AddLicences(&image, name, t.TempDir()))
		files, _ := filepath.Glob(image.Files[licenceFolder] + "/licences-*")
		require.Len(t, files, 1, name)
		text, err := os.ReadFile(files[0])
		require.NoError(t, err)
		// Every program has the gRPC library of its language.
		assert.True(t, grpcNotice.Match(text), name)
	}
}

var grpcNotice = regexp.MustCompile(`(?m)^==== (tonic|google.golang.org/grpc) .*\n\n---- \S+\n\s*\w`)

// Only the filter's Containerfile has these.
func TestTheCratesOfSGXHaveNotices(t *testing.T) {
	folder := t.TempDir()
	output, err := exec.Command("../"+licenceScript, folder, "ixward-sgx", "ixward-filter-enclave").CombinedOutput()
	require.NoError(t, err, "%s", output)
	text, err := os.ReadFile(folder + "/licences-rust")
	require.NoError(t, err)
	for _, crate := range []string{"dcap-ql", "snow"} {
		assert.True(t, strings.Contains(string(text), "\n==== "+crate+" "), crate)
	}
}
