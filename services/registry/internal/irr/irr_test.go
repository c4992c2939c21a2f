package irr

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"ixward/services/registry/internal/document"
	"ixward/services/registry/internal/shareddata"
)

const (
	bgpq4 = `{ "NN": [
    { "prefix": "192.0.2.0\/24", "exact": true },
    { "prefix": "198.18.0.0\/15", "exact": false,
      "greater-equal": 20, "less-equal": 24 }
] }
{ "NN": [
    { "prefix": "2001:db8::\/32", "exact": false, "less-equal": 48 }
] }
{"NN": [
  64501,64500,64501
]}`
	roaJSON = `{"roas": [{"asn": "AS64500", "prefix": "192.0.2.0/24", "maxLength": 25},
		{"asn": 64501, "prefix": "2001:db8::/32", "maxLength": 32}]}`
	roaCSV = "ASN,IP Prefix,Max Length,Trust Anchor\nAS64500,192.0.2.0/24,25,x\nAS64501,2001:db8::/32,32,x\n"
)

func TestBgpq4(t *testing.T) {
	data, err := ParseBgpq4([]byte("\ufeff" + bgpq4))
	want := "{[{192.0.2.0/24 24 24} {198.18.0.0/15 20 24} {2001:db8::/32 32 48}] [64500 64501]}"
	if err != nil || fmt.Sprint(data) != want {
		t.Errorf("got %v, %v", data, err)
	}
	for _, each := range [][3]string{
		{bgpq4, "", "it has no list"},
		{"64501\n]}", "", "cut short"},
		{"0.2.0", "0.2.1", `entry 1 of "NN": 192.0.2.1/24 has host bits set`},
		{"20,", "14,", "cannot hold lengths 14 to 24"},
		{`, "less-equal": 48`, "", `2001:db8::/32 needs either`},
		{"64500", "true", `entry 2 of "NN": "true" is not an AS number`},
	} {
		if _, err := ParseBgpq4([]byte(strings.Replace(bgpq4, each[0], each[1], 1))); err == nil || !strings.Contains(err.Error(), each[2]) {
			t.Errorf("%s as %s: %v", each[0], each[1], err)
		}
	}
}

func TestROAs(t *testing.T) {
	typed := "\ufeff\r\nmax length, asn ,ip prefix\r\n25,64500, 192.0.2.0/24\r\n,,\r\n,as64501,2001:DB8::/32\r\n"
	for _, file := range []string{roaJSON, roaCSV, typed} {
		roas, err := ParseROAs([]byte(file))
		if err != nil || fmt.Sprint(roas) != "[{64500 {192.0.2.0/24 24 25}} {64501 {2001:db8::/32 32 32}}]" {
			t.Errorf("got %v, %v", roas, err)
		}
	}
	for file, cause := range map[string]string{
		strings.Repeat(",", 16_000_001):                 "16000000 values",
		roaCSV + strings.Repeat("1,::/0,\n", maxROAs-1): "limit of 3000000 ROAs",
		`{"roas": 1}`:                             "must be a list",
		`{"roas": null}`:                          "no ROAs",
		`{"roas": [{"prefix": 1}]}`:               "roas[0]: prefix cannot be a JSON number",
		`{"roas": []}`:                            "no ROAs",
		strings.Replace(roaJSON, "25", "23", 1):   "roas[0]: 192.0.2.0/24 cannot hold lengths 24 to 23",
		strings.Replace(roaCSV, "/32", "/32x", 1): `line 3: "2001:db8::/32x" is not a prefix`,
		strings.ReplaceAll(roaCSV, ",", ";"):      "with commas",
		roaCSV + "AS64502,203.0.113.0/24":         "line 4 has only 2 fields",
	} {
		if _, err := ParseROAs([]byte(file)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v", cause, err)
		}
	}
}

func TestOnlyAnEntryIsTooLong(t *testing.T) {
	long := strings.Repeat("x", document.MaxEntry)
	for _, file := range []string{
		roaCSV + long + long + long,
		roaCSV + strings.Repeat(",", document.MaxEntry+1),
		roaCSV + `"` + strings.Repeat("x\n", document.MaxEntry),
		"\n\n\n" + `{"roas": [{"prefix": "` + long + `"}]}`,
	} {
		_, err := ParseROAs([]byte(file))
		assert.ErrorContains(t, err, "is longer than the limit of 1 MiB")
	}
	_, err := ParseBgpq4([]byte(`{"NN": [1,` + "\n" + `2, "` + long + `"]}`))
	assert.ErrorContains(t, err, "the entry at line 2 is longer")

	// Each is larger than the window, and the JSON has one line.
	for _, file := range []string{
		"ASN,IP Prefix,Max Length\n" + strings.Repeat("1,::/0,0,"+long[:1000]+"\r\n", 3000),
		`{"roas": [` + strings.Repeat(`{"asn": 1, "prefix": "::/0", "ta": "`+long[:1000]+`"},`, 2999) + `{"asn": 1, "prefix": "::/0"}]}`,
	} {
		roas, err := ParseROAs([]byte(file))
		assert.NoError(t, err)
		assert.Len(t, roas, 3000)
	}
}

func TestAJSONListEndsAtTheLimit(t *testing.T) {
	list := make(roaList, maxROAs-1, maxROAs)
	if err := list.UnmarshalJSON([]byte(`[{"asn": 1, "prefix": "::/0"}, {}]`)); !errors.Is(err, errTooManyROAs) || len(list) != maxROAs {
		t.Errorf("%d ROAs, %v", len(list), err)
	}
}

func TestValidatorsExports(t *testing.T) {
	for file, count := range map[string]int{
		"routinator-111.json": 2, "stayrtr.rpki.json": 19, "vrps.rpki-client.json": 2, "vrps-20190304.csv": 76803,
	} {
		if roas, err := ParseROAs(shareddata.Read(t, "rpki/"+file)); err != nil || len(roas) != count {
			t.Errorf("%s: %d ROAs, %v", file, len(roas), err)
		}
	}
}

// holders counts the ranges that hold each prefix inside 192.0.2.0/26.
func holders(ranges []Range) (counts []int) {
	for length := uint8(26); length <= 32; length++ {
		for host := uint8(0); host < 64; host += 1 << (32 - length) {
			count := 0
			for _, each := range ranges {
				if each.Prefix.Contains(netip.AddrFrom4([4]byte{192, 0, 2, host})) && each.MinLength <= length && length <= each.MaxLength {
					count++
				}
			}
			counts = append(counts, count)
		}
	}
	return counts
}

func TestSetsAgainstEnumeration(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	some := func() (ranges []Range) {
		for range random.IntN(6) {
			lengths := []int{26 + random.IntN(7), 26 + random.IntN(7), 26 + random.IntN(7)}
			slices.Sort(lengths)
			address := netip.MustParseAddr(fmt.Sprint("192.0.2.", random.IntN(64)))
			each, _ := newRange(netip.PrefixFrom(address, lengths[0]).Masked(), lengths[1], lengths[2])
			ranges = append(ranges, each)
		}
		return ranges
	}
	covers := func(outer, inner []Range) bool { return len(Uncovered(outer, inner)) == 0 }
	for range 3000 {
		a, b := some(), some()
		both := Intersect(a, b)
		inA, inB, covered := holders(a), holders(b), covers(a, b)
		for index, count := range holders(both) {
			if count != min(inA[index], inB[index], 1) || covered && inB[index] > 0 && inA[index] == 0 {
				t.Fatalf("%v and %v give %v, and covers is %v", a, b, both, covered)
			}
		}
		uncovered := Uncovered(a, b)
		for _, each := range b {
			if slices.Contains(uncovered, each) == covers(a, []Range{each}) {
				t.Fatalf("%v leaves %v of %v uncovered", a, uncovered, b)
			}
		}
		if !covers(Normalise(a), both) || !covers(b, both) || !slices.Equal(both, Normalise(both)) ||
			!slices.Equal(Normalise(a), Intersect(a, a)) {
			t.Fatalf("%v and %v give %v", a, b, both)
		}
	}
}

func FuzzParsers(f *testing.F) {
	for _, sample := range []string{bgpq4, roaJSON, roaCSV} {
		for cut := range sample {
			f.Add([]byte(sample[:cut] + sample[cut+1:]))
		}
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		data, _ := ParseBgpq4(file)
		roas, _ := ParseROAs(file)
		for _, roa := range roas {
			data.Ranges = append(data.Ranges, roa.Range)
		}
		for _, each := range data.Ranges {
			if _, err := newRange(each.Prefix, int(each.MinLength), int(each.MaxLength)); err != nil {
				t.Fatal(err)
			}
		}
	})
}
