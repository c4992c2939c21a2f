// Package document reads the files that people upload, and says where one is wrong.
package document

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits bounds one kind of import. Three bytes can decode to a struct of two hundred, so size alone is no limit on
// its memory.
type Limits struct{ MiB, Values int }

// Check takes all files of one import.
func (l Limits) Check(files ...[]byte) error {
	var size, values int
	for _, file := range files {
		size, values = size+len(file), values+bytes.Count(file, []byte(","))
	}
	if size > l.MiB<<20 || values > l.Values {
		return fmt.Errorf("such an import may have at most %d MiB and %d values", l.MiB, l.Values)
	}
	return nil
}

// Text returns a file as UTF-8 with no byte order mark. Only one in UTF-16 is copied, and the copy may take half of the
// limit, as the largest file of ASCII does.
func (l Limits) Text(data []byte) ([]byte, error) {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		order = binary.BigEndian
	default:
		return bytes.TrimPrefix(data, []byte("\ufeff")), nil
	}
	size := 0
	for rest := data[2:]; len(rest) >= 2; rest = rest[2:] {
		// A surrogate has no length of its own, and takes three bytes at most.
		length := utf8.RuneLen(rune(order.Uint16(rest)))
		if length < 0 {
			length = 3
		}
		if size += length; size > l.MiB<<20/2 {
			return nil, fmt.Errorf("a file in UTF-16 may have at most %d MiB of text: save it as UTF-8", l.MiB/2)
		}
	}
	text, _, err := transform.Append(unicode.BOMOverride(transform.Nop), make([]byte, 0, size+utf8.UTFMax), data)
	return text, err
}

// Explain words an error from decoding text as JSON for the person who has the file.
func Explain(text []byte, err error) error {
	var syntax *json.SyntaxError
	var mistyped *json.UnmarshalTypeError
	switch {
	case errors.As(err, &syntax):
		return fmt.Errorf("not valid JSON at line %d: %w", lineAt(text, int(syntax.Offset)), err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("not valid JSON: the file is cut short")
	case errors.As(err, &mistyped) && mistyped.Field != "":
		return fmt.Errorf("%s cannot be a JSON %s", mistyped.Field, mistyped.Value)
	case errors.As(err, &mistyped):
		return fmt.Errorf("found a JSON %s where another type belongs", mistyped.Value)
	}
	return err
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}

// MaxReported bounds the bad records or choices that one error lists.
const MaxReported = 20

// Join makes one error of a file's problems, and only counts those past MaxReported.
func Join(problems []error) error {
	if more := len(problems) - MaxReported; more > 0 {
		problems = append(problems[:MaxReported:MaxReported], fmt.Errorf("and %d more", more))
	}
	return errors.Join(problems...)
}

// ASN is an AS number, which JSON may give as a number or as text.
type ASN uint32

// ParseASN reads 64500, AS64500 or as64500.
func ParseASN(text string) (ASN, error) {
	digits := strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "AS")
	number, err := strconv.ParseUint(digits, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not an AS number", text)
	}
	return ASN(number), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (asn *ASN) UnmarshalJSON(value []byte) (err error) {
	*asn, err = ParseASN(strings.Trim(string(value), `"`))
	return err
}
