package irr

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"ixward/services/registry/internal/document"
)

// maxROAs is about three times the whole RPKI.
const maxROAs = 3_000_000

var (
	roaLimits      = document.Limits{MiB: 256, Values: 16_000_000}
	errTooManyROAs = fmt.Errorf("the file has more than the limit of %d ROAs", maxROAs)
)

// ROA is one validated ROA payload (RFC 6811 2).
type ROA struct {
	ASN   uint32
	Range Range
}

// ParseROAs reads the JSON or CSV that Routinator, rpki-client and StayRTR export.
func ParseROAs(data []byte) ([]ROA, error) {
	if err := roaLimits.Check(data); err != nil {
		return nil, err
	}
	text, err := roaLimits.Text(data)
	if err != nil {
		return nil, err
	}
	parse := roasFromCSV
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		parse = roasFromJSON
	}
	roas, err := parse(text)
	if err == nil && len(roas) == 0 {
		// A validator that has not finished its first run exports none, which must not replace a full set.
		return nil, errors.New("the file has no ROAs: it should be a validator's JSON or CSV export")
	}
	return roas, err
}

func roasFromJSON(text []byte) ([]ROA, error) {
	if err := document.CheckEntries(text); err != nil {
		return nil, err
	}
	var export struct {
		ROAs roaList `json:"roas"`
	}
	if err := json.Unmarshal(text, &export); err != nil {
		return nil, document.Explain(text, err)
	}
	return export.ROAs, nil
}

// roaList is decoded an entry at a time, so that only the ROAs take memory.
type roaList []ROA

func (l *roaList) UnmarshalJSON(list []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(list))
	if first, _ := decoder.Token(); first != nil && first != json.Delim('[') {
		return errors.New("roas must be a list")
	}
	for decoder.More() {
		if len(*l) == maxROAs {
			return errTooManyROAs
		}
		var each struct {
			ASN       json.RawMessage `json:"asn"`
			Prefix    string          `json:"prefix"`
			MaxLength json.Number     `json:"maxLength"`
		}
		var roa ROA
		err := document.Explain(list, decoder.Decode(&each))
		if err == nil {
			roa, err = newROA(string(bytes.Trim(each.ASN, `"`)), each.Prefix, each.MaxLength.String())
		}
		if err != nil {
			return fmt.Errorf("roas[%d]: %w", len(*l), err)
		}
		*l = append(*l, roa)
	}
	return nil
}

func roasFromCSV(text []byte) ([]ROA, error) {
	// The reader holds a whole row, so it is shown only enough to tell that one is too long.
	window := &io.LimitedReader{R: bytes.NewReader(text)}
	reader := csv.NewReader(window)
	reader.FieldsPerRecord, reader.ReuseRecord, reader.Comment = -1, true, '#'
	var roas []ROA
	var columns []int
	for {
		start := reader.InputOffset()
		window.N = 2 * document.MaxEntry
		row, err := reader.Read()
		if reader.InputOffset()-start > document.MaxEntry {
			return nil, document.LongEntry(text, int(start))
		}
		if errors.Is(err, io.EOF) {
			return roas, nil
		} else if err != nil {
			return nil, fmt.Errorf("not a CSV export of ROAs: %w", err)
		}
		line, _ := reader.FieldPos(0)
		switch {
		case !slices.ContainsFunc(row, func(field string) bool { return strings.TrimSpace(field) != "" }):
		case columns == nil:
			if columns, err = findColumns(row); err != nil {
				return nil, fmt.Errorf("line %d: %w", line, err)
			}
		case len(row) <= slices.Max(columns):
			return nil, fmt.Errorf("line %d has only %d fields", line, len(row))
		case len(roas) == maxROAs:
			return nil, errTooManyROAs
		default:
			roa, err := newROA(row[columns[0]], row[columns[1]], row[columns[2]])
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", line, err)
			}
			roas = append(roas, roa)
		}
	}
}

func findColumns(header []string) ([]int, error) {
	var columns []int
	for _, name := range []string{"ASN", "IP Prefix", "Max Length"} {
		index := slices.IndexFunc(header, func(field string) bool { return strings.EqualFold(strings.TrimSpace(field), name) })
		if index < 0 {
			return nil, fmt.Errorf("the header has no column %q: it should read ASN,IP Prefix,Max Length, with commas", name)
		}
		columns = append(columns, index)
	}
	return columns, nil
}

// newROA takes a missing maximum length to be the prefix's own (RFC 9582 4.3.2.2).
func newROA(asnText, prefixText, maxLength string) (ROA, error) {
	asn, err := document.ParseASN(asnText)
	if err != nil {
		return ROA{}, err
	}
	prefix, err := parsePrefix(prefixText)
	if err != nil {
		return ROA{}, err
	}
	longest := prefix.Bits()
	if maxLength = strings.TrimSpace(maxLength); maxLength != "" {
		if longest, err = strconv.Atoi(maxLength); err != nil {
			return ROA{}, fmt.Errorf("%.20q is not a length", maxLength)
		}
	}
	authorised, err := newRange(prefix, prefix.Bits(), longest)
	return ROA{uint32(asn), authorised}, err
}
