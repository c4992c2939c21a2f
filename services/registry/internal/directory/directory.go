package directory

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"ixward/services/registry/internal/irr"
)

// The limits that verifiers apply.
const (
	// MaxWidth bounds the positions, and the classic ports.
	MaxWidth       = 8192
	MaxPairs       = 16
	MaxPeeringLANs = 16
	MaxAddresses   = 16
	MaxMACs        = 16
	MaxNameBytes   = 128
	MaxBytes       = 64 << 20
	// MaxPrefixBytes is what is left for prefixes and origins when ports and statements are at their limits.
	MaxPrefixBytes = 48 << 20
)

// Directory is one version of the list of members and servers. Version 0 stands for none.
type Directory struct {
	Version uint64
	Expires int64
	Settings
	// A pair has both servers or neither.
	Servers Pairs
	// The number of positions ever given out.
	Width uint32
	// By position.
	Members []Member
	// The ports that take routes from the classic route server. None unless a member is a gateway.
	Classic        []Port
	Authorisations map[uint32]irr.Data
	Limits         map[uint32]ListedLimits
	Fleet          Fleet
	Splitbox       Splitbox

	records map[uint32]record
}

// ASNs is those that have a member or a classic port.
func (d *Directory) ASNs() map[uint32]bool {
	listed := make(map[uint32]bool, len(d.Members))
	for _, member := range d.Members {
		listed[member.ASN] = true
	}
	for _, port := range d.Classic {
		listed[port.ASN] = true
	}
	return listed
}

// MemberAt finds a member by its position.
func (d *Directory) MemberAt(position uint32) (Member, bool) {
	index, found := slices.BinarySearchFunc(d.Members, position, func(m Member, wanted uint32) int { return cmp.Compare(m.Position, wanted) })
	if !found {
		return Member{}, false
	}
	return d.Members[index], true
}

// Pairs is the pairs' numbers, in ascending order.
func (d *Directory) Pairs() (pairs []uint32) {
	for pair := range d.Servers[Exchange].All() {
		pairs = append(pairs, pair)
	}
	return pairs
}

type index struct {
	byKey     map[Key]Member
	byAddress map[netip.Addr]Member
	classic   ByAddress
}

func (d *Directory) index() index {
	made := index{make(map[Key]Member, len(d.Members)), make(map[netip.Addr]Member, 2*len(d.Members)), IndexPorts(d.Classic)}
	for _, member := range d.Members {
		made.byKey[member.Key] = member
		for _, address := range member.Addresses {
			made.byAddress[address] = member
		}
	}
	return made
}

// checkRoots fails if a key that signs the directory is also in it.
func (d *Directory) checkRoots(roots [2]Key) error {
	for side, root := range roots {
		if d.Servers.Has(root) || d.Fleet.Has(root) || d.Splitbox.Has(root) || slices.ContainsFunc(d.Members, func(m Member) bool { return m.Key == root }) {
			return fmt.Errorf("the %s's root key is also a member's or a server's: each needs its own", Side(side))
		}
	}
	return nil
}

// validate checks the rules that verifiers apply to one directory, whoever signs it.
func (d *Directory) validate() error {
	switch {
	case d.Version == 0:
		return errors.New("it has no version")
	case d.Width > MaxWidth:
		return fmt.Errorf("it has more than %d positions", MaxWidth)
	}
	if err := cmp.Or(d.Validate(), d.Servers.validate()); err != nil {
		return err
	}
	keys, addresses := make(map[Key]bool, len(d.Members)), make(map[netip.Addr]bool, 2*len(d.Members))
	gateways := map[uint32]bool{d.RouteServerASN: false}
	for index, member := range d.Members {
		if member.Position >= d.Width || index > 0 && member.Position <= d.Members[index-1].Position {
			return fmt.Errorf("position %d is held twice, out of order or out of range", member.Position)
		}
		if keys[member.Key] || d.Servers.Has(member.Key) {
			return fmt.Errorf("the key of %s is also another's", member.Port)
		}
		if gateway, seen := gateways[member.ASN]; seen && gateway != member.Gateway {
			return fmt.Errorf("AS%d is a gateway's, and also the route server's or another member's", member.ASN)
		}
		keys[member.Key], gateways[member.ASN] = true, member.Gateway
		for _, address := range member.Addresses {
			if addresses[address] {
				return fmt.Errorf("the address %s is listed twice", address)
			}
			addresses[address] = true
		}
	}
	room := NewClassicRoom(d.Members)
	for _, port := range d.Classic {
		if err := room.Take(port); err != nil {
			return fmt.Errorf("the classic port of %s: %w", port, err)
		}
	}
	return d.validateServices()
}

// validateServices checks that the hosts and the surelink endpoints take nothing of another's.
func (d *Directory) validateServices() error {
	holders := d.Holders()
	for _, side := range Sides {
		if _, clashes := holders.FitSplitbox(side, d.Splitbox[side]); len(clashes) > 0 {
			return clashes[0]
		}
	}
	if _, clashes := holders.Fit(d.Fleet); len(clashes) > 0 {
		return clashes[0]
	}
	for _, member := range d.Members {
		if _, clashes := holders.FitEndpoints(member.Port, member.Endpoints, d.PeeringLANs); len(clashes) > 0 {
			return fmt.Errorf("%s: %w", member.Port, clashes[0])
		}
	}
	return nil
}
