// Package state keeps the files by which placement starts while the registry is down.
package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/proto"
)

// Folder has one message in each file.
type Folder string

// Open makes the folder if there is none, and fails unless it can be written.
func Open(path string) (Folder, error) {
	err := os.MkdirAll(path, 0o700)
	if err == nil {
		probe := filepath.Join(path, "probe")
		if err = os.WriteFile(probe, nil, 0o600); err == nil {
			err = os.Remove(probe)
		}
	}
	if err != nil {
		return "", fmt.Errorf("state must be a folder that placement can write to: %w", err)
	}
	return Folder(path), nil
}

// Load gives a file's message to use, unless there is no such file.
func Load[T any, M interface {
	*T
	proto.Message
}](folder Folder, name string, use func(M) error) error {
	path := filepath.Join(string(folder), name)
	stored, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	message := M(new(T))
	if err = proto.Unmarshal(stored, message); err == nil {
		err = use(message)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged, so delete it: %w", path, err)
	}
	return nil
}

// Save replaces a file in one step, so that a crash cannot leave half of it.
func (f Folder) Save(name string, message proto.Message) error {
	encoded, err := proto.Marshal(message)
	if err != nil {
		return err
	}
	path := filepath.Join(string(f), name)
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	_, err = file.Write(encoded)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
