// Package cosign decides what two operators' claims agree on, and whether a draft may be signed. Nothing here does I/O
// or reads a clock.
package cosign

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/internal/bounded"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/irr"
)

const (
	// MaxPorts bounds the ports, and the members, of one registry.
	MaxPorts = 20_000
	// MaxPortClaimBytes is more than they can fill.
	MaxPortClaimBytes = 36 << 20
)

// Claims is what one operator says.
type Claims struct {
	PortClaims
	// An AS that is left out is one on which the operator has no data.
	Prefixes map[uint32]irr.Data
	// The ASes that this registry left out for lack of room.
	Unfit []uint32
}

// PortClaims is what one operator says of the ports, and of its own route servers.
type PortClaims struct {
	// With none, as after a restore, the operator stands by those in the directory.
	Servers directory.Servers
	Ports   []Claim
	// Enrolled or not.
	Classic []directory.Port
	Limits  map[uint32]directory.Limits
	Removed map[directory.Key]bool
	// The exchange's alone. With nil, as after a restore, it stands by the one in the directory.
	Fleet *directory.Fleet
	// The exchange's entries, or the partner's processors. Nil is as for the fleet.
	Splitbox *directory.Hosts
	// The records that could not be read.
	Faults []*pb.Dispute
}

// Claim is an enrolled port.
type Claim struct {
	directory.Port
	// The enrolment has had a position and gets no other. Otherwise one operator could use up all positions by
	// removing a port and adding it again.
	Placed bool
}

// Encode gives the same bytes for the same claims.
func (c PortClaims) Encode() []byte {
	message := &pb.PortClaims{
		RemovedKeys: directory.RawKeys(slices.SortedFunc(maps.Keys(c.Removed), directory.Key.Compare)),
	}
	for _, claim := range c.Ports {
		message.Ports = append(message.Ports, &pb.PortClaim{Member: directory.Member{Port: claim.Port}.Proto(), Placed: claim.Placed})
	}
	for pair, server := range c.Servers.All() {
		message.Servers = append(message.Servers, EncodeServer(pair, server))
	}
	for _, port := range c.Classic {
		message.ClassicPorts = append(message.ClassicPorts, port.ClassicProto())
	}
	for _, asn := range slices.Sorted(maps.Keys(c.Limits)) {
		message.Limits = append(message.Limits, c.Limits[asn].Into(&directorypb.Authorisation{Asn: asn}))
	}
	if c.Fleet != nil {
		message.FilterFleet = cmp.Or(c.Fleet.Proto(), &directorypb.FilterFleet{})
	}
	if c.Splitbox != nil {
		message.Splitbox = &pb.SplitboxClaim{Hosts: c.Splitbox.SplitboxProto()}
	}
	return directory.Marshal(message)
}

// DecodeFleetClaim takes an empty message for the claim that there is no fleet, and nil for no claim.
func DecodeFleetClaim(message *directorypb.FilterFleet) (*directory.Fleet, error) {
	if message == nil {
		return nil, nil
	}
	if message.Placement == nil && len(message.Hosts) == 0 {
		return &directory.Fleet{}, nil
	}
	fleet, err := directory.DecodeFleet(message)
	if err != nil {
		return nil, err
	}
	return &fleet, nil
}

// DecodeSplitboxClaim is DecodeFleetClaim for one operator's SplitBox hosts.
func DecodeSplitboxClaim(side directory.Side, message *pb.SplitboxClaim) (*directory.Hosts, error) {
	if message == nil {
		return nil, nil
	}
	hosts, err := directory.DecodeSplitboxHosts(side, message.Hosts)
	if err != nil {
		return nil, err
	}
	return &hosts, nil
}

// DecodePortClaims reads the claims of the other operator, whose side is given. A bad record becomes a fault.
func DecodePortClaims(side directory.Side, encoded []byte) (PortClaims, error) {
	var message pb.PortClaims
	if err := bounded.Unmarshal(encoded, &message, (24+directory.MaxEndpoints)*MaxPorts); err != nil {
		return PortClaims{}, err
	}
	if max(len(message.Ports), len(message.ClassicPorts)) > MaxPorts {
		return PortClaims{}, fmt.Errorf("they have more than %d ports", MaxPorts)
	}
	claims := PortClaims{Removed: map[directory.Key]bool{}, Limits: map[uint32]directory.Limits{}}
	fault := func(port directory.Port, err error) {
		claims.Faults = append(claims.Faults, dispute(pb.DisputeKind_DISPUTE_KIND_CONFLICT, port, "the other operator's record is invalid: %v", err))
	}
	var err error
	if claims.Fleet, err = DecodeFleetClaim(message.FilterFleet); err != nil {
		fault(directory.Port{}, err)
	}
	if claims.Splitbox, err = DecodeSplitboxClaim(side, message.Splitbox); err != nil {
		fault(directory.Port{}, err)
	}
	for _, server := range message.Servers {
		if err := AddServer(&claims.Servers, server); err != nil {
			fault(directory.Port{}, err)
		}
	}
	for _, claim := range message.ClassicPorts {
		if port, err := directory.DecodeClassicPort(claim); err != nil {
			fault(port, err)
		} else {
			claims.Classic = append(claims.Classic, port)
		}
	}
	for _, claim := range message.Limits {
		claims.Limits[claim.Asn] = directory.LimitsOf(claim)
	}
	for _, claim := range message.Ports {
		if port, err := directory.DecodePort(claim.Member); err != nil {
			fault(port, err)
		} else {
			claims.Ports = append(claims.Ports, Claim{port, claim.Placed})
		}
	}
	for _, raw := range message.RemovedKeys {
		if key, err := directory.ParseKey(raw); err == nil {
			claims.Removed[key] = true
		}
	}
	return claims, nil
}

func dispute(kind pb.DisputeKind, port directory.Port, format string, arguments ...any) *pb.Dispute {
	made := &pb.Dispute{Kind: kind, Asn: port.ASN, Detail: fmt.Sprintf(format, arguments...)}
	if len(port.Addresses) > 0 {
		made.Address = port.Addresses[0].String()
	}
	return made
}
