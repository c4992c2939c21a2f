package cosign

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/irr"
)

func TestAReaderDecodesOnlyWhatIsNew(t *testing.T) {
	claim := func(asn uint32, longest uint8) *directorypb.Authorisation {
		return directory.EncodeAuthorisation(asn, irr.Data{Ranges: []irr.Range{{Prefix: netip.MustParsePrefix("192.0.2.0/24"), MinLength: 24, MaxLength: longest}}})
	}
	var reader PrefixReader
	records := [][]byte{directory.Marshal(claim(1, 24)), directory.Marshal(claim(2, 24))}
	own, err := reader.Stored(directory.Exchange, records)
	require.NoError(t, err)
	assert.Equal(t, directory.Marshal(&pb.PrefixClaims{Authorisations: []*directorypb.Authorisation{claim(1, 24), claim(2, 24)}}), EncodePrefixClaims(records))

	records = [][]byte{records[0], directory.Marshal(claim(2, 25)), directory.Marshal(claim(3, 33))}
	theirs, err := reader.Claims(directory.Partner, EncodePrefixClaims(records))
	require.NoError(t, err)
	assert.Same(t, &own[1].Ranges[0], &theirs[1].Ranges[0])
	assert.Equal(t, []int{2, 25}, []int{len(theirs), int(theirs[2].Ranges[0].MaxLength)})

	_, err = reader.Stored(directory.Exchange, records)
	require.ErrorContains(t, err, "1 are malformed")
	_, err = reader.read(directory.Partner, records[:2], 1)
	require.ErrorContains(t, err, "more than 1 prefix ranges")
	_, err = reader.Claims(directory.Partner, EncodePrefixClaims(slices.Repeat(records[:1], MaxPorts+1)))
	require.ErrorContains(t, err, "more than 20000 members")
}
