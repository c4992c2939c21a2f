package images

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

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
		for _, part := range []string{entryPoint, "USER " + User + "\n", publicRoots} {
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
