package api

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASearchAsPeopleTypeIt(t *testing.T) {
	// Each gives the text, the AS number and the prefix.
	for typed, want := range map[string]string{
		" AS64500\t":        "64500 64500 <nil>",
		"as 64500":          "64500 64500 <nil>",
		"4294967296":        "4294967296 0 <nil>",
		"Aster %_":          "aster %_ 0 <nil>",
		"192.":              "192. 0 192.0.0.0/8",
		"192.0.2":           "192.0.2 0 192.0.2.0/24",
		"192.0.2.1":         "192.0.2.1 0 192.0.2.1/32",
		"192.0.2.1/24":      "192.0.2.1/24 0 192.0.2.0/24",
		"192.0.2.0/":        "192.0.2.0/ 0 192.0.2.0/32",
		"1.999.":            "1.999. 0 <nil>",
		"1.2.3.4.5":         "1.2.3.4.5 0 <nil>",
		"2001:DB8:":         "2001:db8: 0 2001:db8::/32",
		"2001:0DB8:0::1":    "2001:db8::1 0 2001:db8::1/128",
		"02-00-5E-00-53-01": "02:00:5e:00:53:01 0 2:0:5e:0:53:1::/96",
	} {
		s, err := parseSearch(typed)
		require.NoError(t, err, typed)
		got := fmt.Sprint(s.text, " ", s.asn.Int64, " ", s.prefix)
		if !s.asn.Valid {
			got = fmt.Sprint(s.text, " 0 ", s.prefix)
		}
		assert.Equal(t, want, got, typed)
	}
	for _, typed := range []string{"a\x00b", strings.Repeat("a", maxSearchBytes+1)} {
		_, err := parseSearch(typed)
		assert.ErrorContains(t, err, "a search has at most")
	}
}
