// Package certificates reads TLS certificates, and reads them again when they are renewed.
package certificates

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"ixward/services/internal/files"
)

// Pair gives the key pair in two files, as they are now.
func Pair(log *slog.Logger, certificate, key string) (func() *tls.Certificate, error) {
	return reloading(log, []string{certificate, key}, func(contents [][]byte) (*tls.Certificate, error) {
		pair, err := tls.X509KeyPair(contents[0], contents[1])
		return &pair, err
	})
}

// Authorities gives the certificates in a file, as it is now. With no file it gives nil, the system's roots.
func Authorities(log *slog.Logger, path string) (func() *x509.CertPool, error) {
	if path == "" {
		return func() *x509.CertPool { return nil }, nil
	}
	return reloading(log, []string{path}, func(contents [][]byte) (*x509.CertPool, error) {
		pool := x509.NewCertPool()
		if !pool.AppendCertsFromPEM(contents[0]) {
			return nil, errors.New("no certificate in PEM")
		}
		return pool, nil
	})
}

// reloading reads the files again when they are needed, at most once a second. While they are unusable, as halfway
// through a renewal, the last value stays.
func reloading[T any](log *slog.Logger, paths []string, parse func([][]byte) (T, error)) (func() T, error) {
	var (
		mutex   sync.Mutex
		value   T
		last    [][]byte
		checked time.Time
	)
	load := func() (err error) {
		checked = time.Now()
		contents := make([][]byte, len(paths))
		for index, path := range paths {
			if contents[index], err = files.ReadPEM(path); err != nil {
				return err
			}
		}
		if slices.EqualFunc(contents, last, bytes.Equal) {
			return nil
		}
		last = contents
		parsed, err := parse(contents)
		if err != nil {
			return fmt.Errorf("%s: %w", paths[0], err)
		}
		value = parsed
		return nil
	}
	return func() T {
		mutex.Lock()
		defer mutex.Unlock()
		if time.Since(checked) > time.Second {
			if err := load(); err != nil {
				log.Warn("cannot reload a certificate, so the last one stays in use", "error", err)
			}
		}
		return value
	}, load()
}
