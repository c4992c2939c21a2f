// Package images lists ixward's container images, as the Containerfiles beside it make them.
package images

import (
	"os"
	"path/filepath"

	"ixward/images/archive"
)

// User is the unprivileged user and group that every image runs as.
const User = "65532:65532"

const publicRoots = "/etc/ssl/certs/ca-certificates.crt"

// DPDK loads every driver in this folder at start, so ldd does not name them.
const driverFolder = "/usr/lib/x86_64-linux-gnu/dpdk/pmds-23.0"

// The libraries that these need must stay out of driverFolder, or DPDK would load a second copy of each.
var drivers = []string{
	"mempool_ring", "net_af_packet", "net_bnxt", "net_i40e", "net_iavf", "net_ice", "net_ixgbe", "net_mlx5", "net_null",
	"net_virtio",
}

// Those that ixward-charon loads by name.
var charonPlugins = []string{"random", "nonce", "openssl", "kdf", "pem", "pkcs1", "pkcs8", "pubkey", "vici"}

// Programs maps the name of each image to its programs, the entry point first.
var Programs = map[string][]string{
	"ixward-registry":     {"ixward-registry"},
	"ixward-operator":     {"ixward-operator"},
	"ixward-route-server": {"ixward-route-server", "ixward"},
	"ixward-agent":        {"ixward-agent", "ixward"},
	"ixward-placement":    {"ixward-placement"},
	"ixward-filter":       {"ixward-filter"},
	"ixward-splitbox":     {"ixward-splitbox"},
	"ixward-surelink":     {"ixward-surelink", "ixward-charon", "ixward"},
}

// Pages maps the name of an image to the build of web pages that it serves.
var Pages = map[string]string{"ixward-registry": "portal", "ixward-agent": "console"}

const pagesFolder = "/usr/share/ixward/"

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
	if build, serves := Pages[name]; serves {
		image.Files[pagesFolder+build] = filepath.Join(folder, "web", build)
	}
	switch name {
	case "ixward-filter", "ixward-splitbox":
		for _, driver := range drivers {
			image.Plugins = append(image.Plugins, driverFolder+"/librte_"+driver+".so.23.0")
		}
	case "ixward-surelink":
		for _, plugin := range charonPlugins {
			file := "/usr/lib/ipsec/plugins/libstrongswan-" + plugin + ".so"
			// Only some versions of strongSwan have this one, and the others do not need it.
			if _, err := os.Stat(file); err == nil || plugin != "kdf" {
				image.Plugins = append(image.Plugins, file)
			}
		}
		// The tunnel sets its routes with these, which look the protocols' names up.
		image.Programs = append(image.Programs, "/bin/ip", "/usr/sbin/nft")
		image.Files["/etc/protocols"] = "/etc/protocols"
	}
	return image
}
