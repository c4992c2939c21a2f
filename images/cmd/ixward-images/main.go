// Command ixward-images makes an archive of each image from programs that are already built. Run it in the
// repository's root.
package main

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"ixward/images"
)

func main() {
	programs := flag.String("programs", "bin", "the `folder` with the programs")
	out := flag.String("out", "bin/images", "the `folder` for the archives")
	registry := flag.String("registry", "localhost", "what the images' names start with")
	tag := flag.String("tag", "latest", "the images' tag")
	flag.Parse()
	if err := build(*programs, *out, *registry, *tag); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func build(programs, out, registry, tag string) error {
	if err := os.MkdirAll(out, 0o750); err != nil {
		return err
	}
	licences, err := os.MkdirTemp("", "ixward-licences")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(licences) }()
	var builds errgroup.Group
	builds.SetLimit(runtime.GOMAXPROCS(0))
	for _, name := range slices.Sorted(maps.Keys(images.Programs)) {
		builds.Go(func() error {
			image, file := images.Describe(name, programs, registry, tag), filepath.Join(out, name+".tar")
			if err := images.AddLicences(&image, name, filepath.Join(licences, name)); err != nil {
				return err
			}
			if err := image.Write(file); err != nil {
				return err
			}
			fmt.Printf("%-36s %s\n", file, image.Reference)
			return nil
		})
	}
	return builds.Wait()
}
