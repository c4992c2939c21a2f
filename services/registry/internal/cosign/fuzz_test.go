package cosign

import (
	"bytes"
	"net/netip"
	"testing"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/irr"
)

func FuzzPortClaims(f *testing.F) {
	key, addresses := bytes.Repeat([]byte{1}, 32), [][]byte{{192, 0, 2, 1}}
	f.Add(directory.Marshal(&pb.PortClaims{
		Ports:        []*pb.PortClaim{{Member: &directorypb.Member{Asn: 64500, Key: key, Addresses: addresses}}},
		ClassicPorts: []*directorypb.ClassicPort{{Asn: 64501, Addresses: addresses}},
		RemovedKeys:  [][]byte{key},
	}))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		claims, err := DecodePortClaims(directory.Partner, encoded)
		if err != nil {
			return
		}
		for _, claim := range claims.Ports {
			if claim.ASN == 0 || claim.Key.IsZero() || len(claim.Addresses) == 0 {
				t.Fatalf("an incomplete port is accepted: %v", claim)
			}
		}
		// It panics on text that is not UTF-8.
		for _, fault := range claims.Faults {
			directory.Marshal(fault)
		}
	})
}

func FuzzPrefixClaims(f *testing.F) {
	ranges := []irr.Range{{Prefix: netip.MustParsePrefix("192.0.2.0/24"), MinLength: 24, MaxLength: 32}}
	f.Add(EncodePrefixClaims([][]byte{directory.Marshal(directory.EncodeAuthorisation(64500, irr.Data{Ranges: ranges, Origins: []uint32{64500}}))}))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		claims, err := new(PrefixReader).Claims(directory.Partner, encoded)
		if err != nil {
			return
		}
		for asn, data := range claims {
			again, err := directory.DecodeAuthorisation(directory.EncodeAuthorisation(asn, data))
			if err != nil || !directory.SameAuthorisation(again, data) {
				t.Fatalf("the prefixes of AS%d do not survive encoding: %v", asn, err)
			}
		}
	})
}
