package directory

import (
	"bytes"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	pb "ixward/proto/go/directory/v1"
	"ixward/services/internal/bounded"
	"ixward/services/registry/internal/irr"
)

// authorisationsField is Directory.authorisations.
const authorisationsField = 8

// record is one authorisation with its encoding as a field of the directory. They are most of its bytes and seldom
// change, so one version passes them to the next.
type record struct {
	data    irr.Data
	limits  ListedLimits
	encoded []byte
}

// record encodes an authorisation, unless d already has it.
func (d *Directory) record(asn uint32, data irr.Data, limits ListedLimits) record {
	if known, ok := d.records[asn]; ok && known.limits == limits && SameAuthorisation(known.data, data) {
		return known
	}
	return record{data, limits, Marshal(&pb.Directory{Authorisations: []*pb.Authorisation{limits.Into(EncodeAuthorisation(asn, data))}})}
}

// splitRecords reads the authorisations of an encoded directory, and gives its other fields unread.
func splitRecords(content []byte, known map[uint32]record) (records map[uint32]record, rest []byte, err error) {
	records = make(map[uint32]record, len(known))
	for last := uint32(0); len(content) > 0; {
		number, kind, length := protowire.ConsumeField(content)
		if length < 0 {
			return nil, nil, protowire.ParseError(length)
		}
		field := content[:length]
		if content = content[length:]; number != authorisationsField || kind != protowire.BytesType {
			rest = append(rest, field...)
			continue
		}
		asn, read, err := readRecord(field, known)
		if err != nil {
			return nil, nil, err
		}
		if asn <= last || len(records) == 2*MaxWidth {
			return nil, nil, fmt.Errorf("the prefixes of AS%d are out of order, or one too many", asn)
		}
		records[asn], last = read, asn
	}
	return records, rest, nil
}

func readRecord(field []byte, known map[uint32]record) (uint32, record, error) {
	payload := bounded.Payload(field)
	// Only a guess at the AS number, which usually follows a tag of one byte.
	guess, _ := protowire.ConsumeVarint(payload[min(1, len(payload)):])
	if read := known[uint32(guess)]; bytes.Equal(read.encoded, field) {
		return uint32(guess), read, nil
	}
	var message pb.Authorisation
	if err := bounded.Unmarshal(payload, &message, PrefixParts(payload)); err != nil {
		return 0, record{}, err
	}
	data, err := DecodeAuthorisation(&message)
	return message.Asn, new(Directory).record(message.Asn, data, listedLimitsOf(&message)), err
}

// PrefixParts is the most parts that encoded authorisations can honestly have.
func PrefixParts(encoded []byte) int { return len(encoded) / 4 }

// SameAuthorisation compares the ranges as they are written.
func SameAuthorisation(a, b irr.Data) bool {
	return same(a.Ranges, b.Ranges) && same(a.Origins, b.Origins)
}

// same need not read a list that both share, as most do from one version to the next.
func same[T comparable](a, b []T) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}

// SameAuthorisations compares those of every AS.
func SameAuthorisations(a, b map[uint32]irr.Data) bool {
	return maps.EqualFunc(a, b, SameAuthorisation)
}

// EncodeAuthorisation is what one AS may announce, on the wire.
func EncodeAuthorisation(asn uint32, data irr.Data) *pb.Authorisation {
	return &pb.Authorisation{Asn: asn, Origins: data.Origins, Prefixes: convert(data.Ranges, func(r irr.Range) *pb.PrefixRange {
		return &pb.PrefixRange{
			Address:   r.Prefix.Addr().AsSlice(),
			Length:    uint32(r.Prefix.Bits()),
			MinLength: uint32(r.MinLength),
			MaxLength: uint32(r.MaxLength),
		}
	})}
}

// DecodeAuthorisation gives valid ranges and sorted origins, or an error.
func DecodeAuthorisation(message *pb.Authorisation) (irr.Data, error) {
	data := irr.Data{
		Ranges:  make([]irr.Range, len(message.Prefixes)),
		Origins: slices.Compact(slices.Sorted(slices.Values(message.Origins))),
	}
	for index, each := range message.Prefixes {
		address, ok := netip.AddrFromSlice(each.Address)
		prefix := netip.PrefixFrom(address, int(each.Length))
		ordered := each.Length <= each.MinLength && each.MinLength <= each.MaxLength && each.MaxLength <= uint32(address.BitLen())
		if !ok || !ordered || prefix != prefix.Masked() {
			return irr.Data{}, fmt.Errorf("a prefix range of AS%d is malformed", message.Asn)
		}
		data.Ranges[index] = irr.Range{Prefix: prefix, MinLength: uint8(each.MinLength), MaxLength: uint8(each.MaxLength)}
	}
	return data, nil
}

// EncodedSize is at least the bytes that an authorisation takes in a directory.
func EncodedSize(data irr.Data) int { return 24 + 5*len(data.Origins) + RangesSize(data.Ranges) }

// RangesSize is the part of EncodedSize that ranges take.
func RangesSize(ranges []irr.Range) (size int) {
	for _, each := range ranges {
		if each.Prefix.Addr().Is4() {
			size += 14
		} else {
			size += 29
		}
	}
	return size
}
