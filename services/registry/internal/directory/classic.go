package directory

import (
	"errors"
	"fmt"
)

// ClassicRoom admits the classic ports that a directory may list beside its members.
type ClassicRoom struct {
	gateways       map[uint32]bool
	members, taken ByAddress
	count          int
}

// NewClassicRoom starts with no classic port.
func NewClassicRoom(members []Member) *ClassicRoom {
	room := &ClassicRoom{gateways: map[uint32]bool{}, members: make(ByAddress, 2*len(members)), taken: ByAddress{}}
	for _, member := range members {
		if room.members.Add(member.Port); member.Gateway {
			room.gateways[member.ASN] = true
		}
	}
	return room
}

// HasGateway is false if there is room for none.
func (r *ClassicRoom) HasGateway() bool { return len(r.gateways) > 0 }

// Take admits a port, or says why not.
func (r *ClassicRoom) Take(port Port) error {
	switch {
	case !r.HasGateway():
		return errors.New("no member is a gateway")
	case r.gateways[port.ASN]:
		return errors.New("its AS number is a gateway's")
	case r.count == MaxWidth:
		return fmt.Errorf("a directory holds at most %d classic ports", MaxWidth)
	}
	for _, address := range port.Addresses {
		holder, isTaken := r.taken[address]
		if member, ok := r.members[address]; ok && member.ASN != port.ASN {
			holder, isTaken = member, true
		}
		if isTaken {
			return fmt.Errorf("the directory lists %s for %s", address, holder)
		}
	}
	r.taken.Add(port)
	r.count++
	return nil
}
