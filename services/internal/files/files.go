// Package files reads the small files that configure a program.
package files

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// MaxBytes is several times a bundle of every public CA.
const MaxBytes = 4 << 20

// Read reads a file of at most MaxBytes.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, MaxBytes+1))
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB for such a file", path, MaxBytes>>20)
	}
	return data, err
}

// ReadPEM leaves out byte order marks, since the block after one is passed over. Joined files can have several.
func ReadPEM(path string) ([]byte, error) {
	data, err := Read(path)
	return bytes.ReplaceAll(data, []byte("\ufeff"), nil), err
}
