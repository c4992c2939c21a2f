package document

import (
	"bytes"
	"fmt"
)

// MaxEntry bounds the bytes of a row of CSV or an entry of JSON, of which a decoder makes several copies.
const MaxEntry = 1 << 20

// LongEntry is the error for an entry that starts at an offset of text.
func LongEntry(text []byte, start int) error {
	start = len(text) - len(bytes.TrimLeft(text[start:], " \t\r\n"))
	return fmt.Errorf("the entry at line %d is longer than the limit of %d MiB", lineAt(text, start), MaxEntry>>20)
}

// CheckEntries bounds each element of JSON's outermost lists, and each field outside them. It takes no memory, and
// leaves the syntax to the decoder.
func CheckEntries(text []byte) error {
	// The depth counts from the outermost list.
	var start, depth int
	var quoted, escaped bool
	for offset, char := range text {
		if offset-start > MaxEntry {
			return LongEntry(text, start)
		}
		switch {
		case quoted && char == '\n':
			// A quote is missing. The decoder stops here at the latest, with a better message.
			return nil
		case escaped:
			escaped = false
		case quoted:
			quoted, escaped = char != '"', char == '\\'
		case char == '"':
			quoted = true
		case char == '[', char == '{' && depth > 0:
			depth++
		case char == ']', char == '}' && depth > 0:
			if depth--; depth <= 0 {
				start, depth = offset+1, 0
			}
		case char == ',' && depth <= 1:
			start = offset + 1
		}
	}
	return nil
}
