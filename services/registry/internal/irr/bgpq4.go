package irr

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"ixward/services/registry/internal/document"
)

// Data is what the IRRs say that an AS may announce.
type Data struct {
	// Normalised.
	Ranges []Range
	// Sorted, each once.
	Origins []uint32
}

// An exact prefix is two values.
var bgpq4Limits = document.Limits{MiB: 128, Values: 4_000_000}

// ParseBgpq4 reads files with the output of `bgpq4 -j` (prefixes) and `bgpq4 -j -t` (origins), or several end to end.
func ParseBgpq4(files ...[]byte) (Data, error) {
	if err := bgpq4Limits.Check(files...); err != nil {
		return Data{}, fmt.Errorf("%w: aggregate the prefixes with bgpq4 -A", err)
	}
	var all Data
	for index, file := range files {
		if err := all.addFile(file); err != nil {
			return Data{}, fmt.Errorf("file %d: %w", index+1, err)
		}
	}
	slices.Sort(all.Origins)
	return Data{Normalise(all.Ranges), slices.Compact(all.Origins)}, nil
}

func (d *Data) addFile(file []byte) error {
	text, err := bgpq4Limits.Text(file)
	if err == nil {
		err = document.CheckEntries(text)
	}
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	for found := false; ; {
		var lists map[string][]json.RawMessage
		switch err := decoder.Decode(&lists); {
		case errors.Is(err, io.EOF) && found:
			return nil
		case errors.Is(err, io.EOF):
			// A failed query leaves an empty file, which must not read as "nothing is authorised".
			return errors.New("not the output of bgpq4 -j: it has no list")
		case err != nil:
			return fmt.Errorf("not the output of bgpq4 -j: %w", document.Explain(text, err))
		}
		for _, name := range slices.Sorted(maps.Keys(lists)) {
			found = true
			for index, entry := range lists[name] {
				if err := d.add(entry); err != nil {
					return fmt.Errorf("entry %d of %.40q: %w", index+1, name, document.Explain(entry, err))
				}
			}
		}
	}
}

func (d *Data) add(raw json.RawMessage) error {
	if raw[0] != '{' {
		var origin document.ASN
		err := json.Unmarshal(raw, &origin)
		d.Origins = append(d.Origins, uint32(origin))
		return err
	}
	var entry struct {
		Prefix string `json:"prefix"`
		Exact  *bool  `json:"exact"`
		Min    int    `json:"greater-equal"`
		Max    int    `json:"less-equal"`
	}
	if err := json.Unmarshal(raw, &entry); err != nil {
		return err
	}
	prefix, err := parsePrefix(entry.Prefix)
	if err != nil {
		return err
	}
	if entry.Exact == nil || *entry.Exact != (entry.Max == 0) {
		return fmt.Errorf("%s needs either \"exact\": true, or \"exact\": false and less-equal", prefix)
	}
	each, err := newRange(prefix, cmp.Or(entry.Min, prefix.Bits()), cmp.Or(entry.Max, prefix.Bits()))
	d.Ranges = append(d.Ranges, each)
	return err
}

func parsePrefix(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(strings.TrimSpace(text))
	if err != nil {
		return prefix, fmt.Errorf("%.60q is not a prefix", text)
	}
	return prefix, nil
}
