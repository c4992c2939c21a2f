package document

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestUTF16IsBoundedAsDecoded(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		decode := func(text string) (string, error) {
			file, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes([]byte(text))
			require.NoError(t, err)
			decoded, err := Limits{MiB: 2}.Text(file)
			return string(decoded), err
		}
		for _, text := range []string{"Zürich 東京 🌐\r\n", strings.Repeat("x", 1<<20)} {
			decoded, err := decode(text)
			require.NoError(t, err)
			assert.Equal(t, text, decoded)
		}
		_, err := decode(strings.Repeat("東", 1<<20/3+1))
		assert.ErrorContains(t, err, "at most 1 MiB of text")
	}
}

func TestEntriesAreBounded(t *testing.T) {
	many := func(part string) string { return strings.Repeat(part, MaxEntry/len(part)+2) }
	for name, text := range map[string]string{
		"a string":  `{"a": ["` + many(`\",]`) + `"]}`,
		"a key":     `{"` + many("x") + `": 1}`,
		"a number":  `{"a": [` + many("1") + `]}`,
		"spaces":    `{"a": [1,` + many(" ") + `1]}`,
		"an object": `{"a": [{` + many(`"b": [],`) + `"b": 1}]}`,
	} {
		assert.ErrorContains(t, CheckEntries([]byte(text)), "the entry at line 1 is longer than the limit of 1 MiB", name)
	}
	for name, text := range map[string]string{
		"a list":          `{"a": [` + many(`{"b": ["[{\\", 1]},`) + `1]}`,
		"a list in a map": `{"a": {"b": [` + many("1,") + `1]}}`,
		"end to end":      many(`{"a": [1]}`),
		"a missing quote": `{"a": ["b,` + many("\n1,") + `1]}`,
	} {
		assert.NoError(t, CheckEntries([]byte(text)), name)
	}
}
