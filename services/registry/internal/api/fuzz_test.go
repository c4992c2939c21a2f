package api

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzSearch(f *testing.F) {
	for _, seed := range []string{"AS 64500", "192.0.", "192.0.2.7/24", "2001:db8:", "02-00-00-00-00-01", "Example"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, typed string) {
		read, err := parseSearch(typed)
		if err != nil {
			return
		}
		if !utf8.ValidString(read.text) || strings.ContainsRune(read.text, 0) {
			t.Fatalf("PostgreSQL would refuse %q", read.text)
		}
		if read.prefix != nil && (!read.prefix.IsValid() || *read.prefix != read.prefix.Masked()) {
			t.Fatalf("%s is not a network", read.prefix)
		}
	})
}
