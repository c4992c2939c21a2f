package cosign

import (
	"crypto/sha256"
	"fmt"
	"math"
	"sync/atomic"

	"google.golang.org/protobuf/encoding/protowire"

	directorypb "ixward/proto/go/directory/v1"
	"ixward/services/internal/bounded"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/irr"
)

const (
	// authorisationsField is PrefixClaims.authorisations.
	authorisationsField = 1
	// No useful prefix range takes less than 12 bytes.
	maxRanges = directory.MaxPrefixBytes / 12
)

// PrefixReader keeps what it last read of each operator. So a change to one AS decodes no other, and what both
// operators claim alike is in memory once. The zero value is ready, and safe for concurrent use.
type PrefixReader struct {
	// A digests for each side.
	last [2]atomic.Value
}

// digests has authorisations by the SHA-256 of their encoding.
type digests map[[sha256.Size]byte]authorisation

type authorisation struct {
	asn  uint32
	data irr.Data
}

// EncodePrefixClaims joins encoded authorisations, which come by AS number.
func EncodePrefixClaims(records [][]byte) []byte {
	size := 0
	for _, record := range records {
		size += protowire.SizeTag(authorisationsField) + protowire.SizeBytes(len(record))
	}
	encoded := make([]byte, 0, size)
	for _, record := range records {
		encoded = protowire.AppendBytes(protowire.AppendTag(encoded, authorisationsField, protowire.BytesType), record)
	}
	return encoded
}

// Claims reads the other operator's claims. A malformed one counts as no data on its AS.
func (r *PrefixReader) Claims(side directory.Side, encoded []byte) (map[uint32]irr.Data, error) {
	var records [][]byte
	for len(encoded) > 0 {
		number, kind, length := protowire.ConsumeField(encoded)
		if length < 0 {
			return nil, protowire.ParseError(length)
		}
		if number == authorisationsField && kind == protowire.BytesType {
			records = append(records, bounded.Payload(encoded))
		}
		if encoded = encoded[length:]; len(records) > MaxPorts {
			return nil, fmt.Errorf("they have the prefixes of more than %d members", MaxPorts)
		}
	}
	return r.read(side, records, maxRanges)
}

// Stored reads this operator's encoded authorisations, which may be more than a directory holds.
func (r *PrefixReader) Stored(side directory.Side, records [][]byte) (map[uint32]irr.Data, error) {
	prefixes, err := r.read(side, records, math.MaxInt)
	if err == nil && len(prefixes) != len(records) {
		err = fmt.Errorf("%d are malformed", len(records)-len(prefixes))
	}
	return prefixes, err
}

func (r *PrefixReader) read(side directory.Side, records [][]byte, mostRanges int) (map[uint32]irr.Data, error) {
	own, _ := r.last[side].Load().(digests)
	others, _ := r.last[side.Other()].Load().(digests)
	prefixes, next, room := make(map[uint32]irr.Data, len(records)), make(digests, len(records)), mostRanges
	for _, record := range records {
		digest := sha256.Sum256(record)
		found, known := others[digest]
		if !known {
			found, known = own[digest]
		}
		if !known {
			var message directorypb.Authorisation
			if err := bounded.Unmarshal(record, &message, min(directory.PrefixParts(record), room)); err != nil {
				return nil, err
			}
			data, err := directory.DecodeAuthorisation(&message)
			if err != nil {
				continue
			}
			found = authorisation{message.Asn, data}
		}
		if room -= len(found.data.Ranges); room < 0 {
			return nil, fmt.Errorf("they have more than %d prefix ranges", mostRanges)
		}
		prefixes[found.asn], next[digest] = found.data, found
	}
	r.last[side].Store(next)
	return prefixes, nil
}
