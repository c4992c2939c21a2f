// Package images lists ixward's container images, as the Containerfiles beside it make them.
package images

import (
	"path/filepath"

	"ixward/images/archive"
)

// User is the unprivileged user and group that every image runs as.
const User = "65532:65532"

const publicRoots = "/etc/ssl/certs/ca-certificates.crt"

// Programs maps the name of each image to its programs, the entry point first.
var Programs = map[string][]string{
	"ixward-registry":     {"ixward-registry"},
	"ixward-operator":     {"ixward-operator"},
	"ixward-route-server": {"ixward-route-server", "ixward"},
	"ixward-agent":        {"ixward-agent", "ixward"},
}

// Describe returns the image REGISTRY/NAME:TAG, made of the programs in a folder.
func Describe(name, folder, registry, tag string) archive.Image {
	image := archive.Image{
		Reference: registry + "/" + name + ":" + tag,
		Files:     map[string]string{publicRoots: publicRoots},
		User:      User,
	}
	for _, program := range Programs[name] {
		image.Programs = append(image.Programs, filepath.Join(folder, program))
	}
	return image
}
