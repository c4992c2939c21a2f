// Package archive makes container images from programs on this machine, with no base image and so no registry.
//
// The output is what `docker save` writes, which Docker, podman, skopeo, containerd and kind all read.
// The same input gives the same bytes.
package archive

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
)

// ProgramFolder is where an image's programs are. It is on the image's PATH.
const ProgramFolder = "/usr/local/bin"

// Image describes an image of one layer.
type Image struct {
	// Reference is the full name, with its tag.
	Reference string
	// Programs are copied to ProgramFolder, with the shared libraries that they load. The first is the entry point.
	Programs []string
	// Plugins are libraries that a program loads by itself. They keep their paths, and bring the libraries that they need.
	Plugins []string
	// Files maps a path in the image to a file or folder on this machine. Links are followed.
	Files map[string]string
	// Texts maps a path in the image to its content.
	Texts map[string]string
	// User is "UID:GID". Empty means root.
	User string
	// Command holds the entry point's default arguments.
	Command []string
	// StopSignal is SIGTERM if empty.
	StopSignal string
}

// Write saves the image as a file.
func (image Image) Write(file string) error {
	layer, err := image.layer()
	if err != nil {
		return fmt.Errorf("cannot build %s: %w", image.Reference, err)
	}
	config, err := json.Marshal(map[string]any{
		"architecture": runtime.GOARCH,
		"os":           "linux",
		"rootfs":       map[string]any{"type": "layers", "diff_ids": []string{"sha256:" + digest(layer)}},
		"config": map[string]any{
			"Entrypoint": []string{path.Join(ProgramFolder, filepath.Base(image.Programs[0]))},
			"Cmd":        image.Command,
			"Env":        []string{"PATH=" + ProgramFolder + ":/usr/bin:/bin"},
			"User":       image.User,
			"StopSignal": image.StopSignal,
		},
	})
	if err != nil {
		return err
	}
	configName, layerName := digest(config)+".json", "layer.tar"
	manifest, err := json.Marshal([]map[string]any{
		{"Config": configName, "RepoTags": []string{image.Reference}, "Layers": []string{layerName}},
	})
	if err != nil {
		return err
	}
	archive, err := pack(tree{
		"manifest.json": {manifest, readable}, configName: {config, readable}, layerName: {layer, readable},
	})
	if err != nil {
		return err
	}
	return os.WriteFile(file, archive, readable)
}

func (image Image) layer() ([]byte, error) {
	files := tree{}
	for _, program := range image.Programs {
		if err := files.addProgram(program); err != nil {
			return nil, err
		}
	}
	for _, plugin := range image.Plugins {
		if err := files.addPlugin(plugin); err != nil {
			return nil, err
		}
	}
	for name, source := range image.Files {
		if err := files.add(name, source); err != nil {
			return nil, err
		}
	}
	for name, text := range image.Texts {
		files.put(name, entry{[]byte(text), readable})
	}
	return pack(files)
}

func pack(files tree) ([]byte, error) {
	var packed bytes.Buffer
	writer := tar.NewWriter(&packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := files[name]
		header := tar.Header{Name: name, Mode: int64(file.mode.Perm()), Size: int64(len(file.content))}
		if file.mode.IsDir() {
			header.Typeflag = tar.TypeDir
		}
		if err := writer.WriteHeader(&header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(file.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return packed.Bytes(), err
}

func digest(content []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(content))
}
