// Command generator writes the API reference from proto/, one page for each package.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

//go:generate go run .

func main() {
	packages, err := compile()
	if err != nil {
		log.Fatal(err)
	}
	for name, files := range packages {
		//nolint:gosec // They are source files.
		if err := os.WriteFile(filepath.Join("..", pageName(name)), []byte(render(files)), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

// compile gives each package's files, with their comments.
func compile() (map[protoreflect.FullName][]protoreflect.FileDescriptor, error) {
	buf := exec.Command("../../../.tools/bin/buf", "build", "../../..", "--as-file-descriptor-set", "--output", "-")
	buf.Stderr = os.Stderr
	encoded, err := buf.Output()
	if err != nil {
		return nil, fmt.Errorf("buf build: %w", err)
	}
	var set descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(encoded, &set); err != nil {
		return nil, err
	}
	all, err := protodesc.NewFiles(&set)
	if err != nil {
		return nil, err
	}
	packages := map[protoreflect.FullName][]protoreflect.FileDescriptor{}
	for file := range all.RangeFiles {
		if isOurs(file) {
			packages[file.Package()] = append(packages[file.Package()], file)
		}
	}
	return packages, nil
}
