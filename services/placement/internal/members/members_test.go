package members_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/directory/v1"
	"ixward/services/placement/internal/members"
	"ixward/services/placement/internal/plantest"
)

func TestAuthorisesEqualsAScan(t *testing.T) {
	random := plantest.Random(1)
	prefix := func() netip.Prefix {
		raw := make([]byte, 4+12*random.IntN(2))
		raw[0] = byte(random.Uint32())
		address, _ := netip.AddrFromSlice(raw)
		return netip.PrefixFrom(address, 1+random.IntN(8)).Masked()
	}
	for range 200 {
		var allowed []netip.Prefix
		authorisation := &pb.Authorisation{Asn: 1}
		for range random.IntN(10) {
			each := prefix()
			allowed = append(allowed, each)
			authorisation.Prefixes = append(authorisation.Prefixes, &pb.PrefixRange{Address: each.Addr().AsSlice(), Length: uint32(each.Bits())})
		}
		content, err := proto.Marshal(&pb.Directory{Authorisations: []*pb.Authorisation{authorisation}})
		require.NoError(t, err)
		list, err := members.Read(&pb.SignedDirectory{Format: 1, Directory: content})
		require.NoError(t, err)
		for range 50 {
			asked := prefix()
			want := slices.ContainsFunc(allowed, func(outer netip.Prefix) bool { return outer.Bits() <= asked.Bits() && outer.Contains(asked.Addr()) })
			require.Equal(t, want, list.Authorises(1, asked), "%s in %s", asked, allowed)
			require.False(t, list.Authorises(2, asked))
		}
	}
}
