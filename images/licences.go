package images

import (
	"fmt"
	"os/exec"

	"ixward/images/archive"
)

const (
	licenceScript = "packaging/licences"
	licenceFolder = "/usr/share/doc/ixward"
)

// AddLicences gives an image the notices of what its programs link, by way of an empty folder. It needs Cargo and Go,
// and the repository's root as the working folder.
func AddLicences(image *archive.Image, name, folder string) error {
	script := exec.Command(licenceScript, append([]string{folder}, Programs[name]...)...) //nolint:gosec // There is no shell.
	if output, err := script.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot gather the licences of %s: %w\n%s", name, err, output)
	}
	image.Files[licenceFolder] = folder
	return nil
}
