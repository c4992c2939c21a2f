package archive

import (
	"bytes"
	"debug/elf"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	readable   = 0o644
	executable = 0o755
)

type entry struct {
	content []byte
	mode    fs.FileMode
}

// A tree maps paths, with no leading slash, to files and folders that root owns and everyone may read.
type tree map[string]entry

func (files tree) put(name string, file entry) {
	name = strings.TrimPrefix(name, "/")
	files[name] = file
	if parent := path.Dir(name); parent != "." {
		files.put(parent, entry{mode: fs.ModeDir | executable})
	}
}

func (files tree) add(name, source string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return files.addFolder(name, source)
	}
	content, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	file := entry{content, readable}
	if info.Mode()&0o100 != 0 {
		file.mode = executable
	}
	files.put(name, file)
	if loader := loaderOf(content); loader != "" {
		return files.addWithLibraries(loader, source)
	}
	return nil
}

func (files tree) addFolder(name, source string) error {
	children, err := os.ReadDir(source)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := files.add(path.Join(name, child.Name()), filepath.Join(source, child.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (files tree) addProgram(source string) error {
	return files.add(path.Join(ProgramFolder, filepath.Base(source)), source)
}

func (files tree) addPlugin(source string) error {
	return files.addWithLibraries(source, source)
}

// In ldd's list: "libc.so.6 => /lib/libc.so.6 (0x7f00)".
var library = regexp.MustCompile(`(?m) => (/.*) \(0x[0-9a-f]+\)$`)

// addWithLibraries adds a file, and the shared libraries that source is linked to, at their present paths.
func (files tree) addWithLibraries(file, source string) error {
	list, err := exec.Command("ldd", source).CombinedOutput() //nolint:gosec // The path is one argument, with no shell.
	if err != nil || bytes.Contains(list, []byte("not found")) {
		return fmt.Errorf("ldd cannot find the libraries of %s:\n%s", source, list)
	}
	names := []string{file}
	for _, match := range library.FindAllSubmatch(list, -1) {
		names = append(names, string(match[1]))
	}
	for _, name := range names {
		content, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		files.put(name, entry{content, executable})
	}
	return nil
}

// loaderOf returns nothing for a static program, or a file that is no program.
func loaderOf(content []byte) string {
	program, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return ""
	}
	for _, segment := range program.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(segment.Open())
			return strings.TrimRight(string(name), "\x00")
		}
	}
	return ""
}
