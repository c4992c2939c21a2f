package files

import (
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryBlockOfJoinedFilesIsFound(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ca.crt")
	saved := "\ufeff-----BEGIN CERTIFICATE-----\r\n%s\r\n-----END CERTIFICATE-----\r\n"
	if err := os.WriteFile(path, fmt.Appendf(nil, saved+saved, "b25l", "dHdv"), 0o600); err != nil {
		t.Fatal(err)
	}
	text, err := ReadPEM(path)
	first, rest := pem.Decode(text)
	second, _ := pem.Decode(rest)
	if first == nil || second == nil || string(first.Bytes) != "one" || string(second.Bytes) != "two" {
		t.Errorf("got %v, %v, %v", first, second, err)
	}
}

func TestAnEndlessFileIsRefused(t *testing.T) {
	if _, err := ReadPEM("/dev/zero"); !strings.Contains(fmt.Sprint(err), "larger than the limit of 4 MiB") {
		t.Error(err)
	}
}
