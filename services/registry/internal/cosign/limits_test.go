package cosign

import (
	"encoding/binary"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"ixward/services/registry/internal/directory"
)

// Members choose their endpoints, so no choice may make a message that the other side refuses to read.
func TestPortsAtEveryLimitFitTheClaimsAndTheDirectory(t *testing.T) {
	count := uint64(0)
	address := func() netip.Addr {
		count++
		return netip.AddrFrom16([16]byte(binary.BigEndian.AppendUint64([]byte{0x20, 0x01, 0x0d, 0xb8, 7: 0}, count)))
	}
	largest := func(index int) directory.Port {
		made := directory.Port{ASN: math.MaxUint32 - uint32(index), Key: key(index), Name: strings.Repeat("n", directory.MaxNameBytes)}
		made.MACs = slices.Repeat([]net.HardwareAddr{{2, 0, 0, 0, 0, 1}}, directory.MaxMACs)
		for range directory.MaxAddresses {
			made.Addresses = append(made.Addresses, address())
		}
		for number := range directory.MaxEndpoints {
			network := fmt.Sprintf("%0*d", directory.MaxNetworkBytes, number)
			made.Endpoints = append(made.Endpoints, directory.Endpoint{Network: network, Address: netip.AddrPortFrom(address(), math.MaxUint16)})
		}
		return made
	}
	var claims PortClaims
	for index := range MaxPorts {
		each := largest(index)
		claims.Ports, claims.Classic = append(claims.Ports, Claim{each, true}), append(claims.Classic, each.Classic())
	}
	encoded := claims.Encode()
	if decoded, err := DecodePortClaims(partner, encoded); err != nil || len(decoded.Ports) != MaxPorts || len(encoded) > MaxPortClaimBytes {
		t.Fatalf("got %v, with %d ports in %d bytes", err, len(decoded.Ports), len(encoded))
	}

	w := newWorld(t)
	draft := Agree(w.published, w.claims, &w.memos[0]).Draft(settings, now)
	draft.Width, draft.Classic = directory.MaxWidth, claims.Classic[1:1+directory.MaxWidth]
	for position, claim := range claims.Ports[:directory.MaxWidth] {
		claim.Gateway = position == 0
		draft.Members = append(draft.Members, directory.Member{Position: uint32(position), Port: claim.Port})
	}
	content := draft.Encode()
	const statements = 4 << 20
	if _, err := w.published.Decode(content); err != nil || len(content)+statements+directory.MaxPrefixBytes > directory.MaxBytes {
		t.Fatalf("got %v, with %d bytes", err, len(content))
	}
}
