// Package roster is one operator's members and ports, and plans for changing them. Nothing here does I/O.
package roster

import (
	"cmp"
	"net/netip"

	"ixward/services/registry/internal/directory"
)

// Member is an AS.
type Member struct {
	ASN  uint32
	Name string
	// Its ports are gateways.
	Gateway bool
	// From the IX-F export, and from this operator's staff.
	ImportedLimits, StaffLimits directory.Limits
	Ports                       []*Port
}

// Limits is the staff's, or else the imported, for each family.
func (m *Member) Limits() directory.Limits {
	return directory.Limits{cmp.Or(m.StaffLimits[0], m.ImportedLimits[0]), cmp.Or(m.StaffLimits[1], m.ImportedLimits[1])}
}

// Port has the zero key until one is enrolled.
type Port struct {
	directory.Port
	// 0 until it is stored.
	ID int64
	// The enrolment has had a position in the directory.
	Placed bool
	// Staff have said that it takes no routes from the classic route server.
	Moved bool
}

// IsClassic says whether it is a classic port once the exchange has a gateway.
func (p *Port) IsClassic() bool { return !p.Moved && !p.Gateway }

// Roster never changes.
type Roster struct {
	// By AS number.
	Members []*Member
	// By first address.
	Ports []*Port

	byASN     map[uint32]*Member
	byAddress map[netip.Addr]*Port
	byKey     map[directory.Key]*Port
}

// New joins members and ports, both in order.
func New(members []*Member, ports []*Port) Roster {
	r := Roster{
		Members:   members,
		Ports:     ports,
		byASN:     make(map[uint32]*Member, len(members)),
		byAddress: make(map[netip.Addr]*Port, 2*len(ports)),
		byKey:     make(map[directory.Key]*Port, len(ports)),
	}
	for _, member := range members {
		r.byASN[member.ASN] = member
	}
	for _, port := range ports {
		member := r.byASN[port.ASN]
		member.Ports, port.Name, port.Gateway = append(member.Ports, port), member.Name, member.Gateway
		for _, address := range port.Addresses {
			r.byAddress[address] = port
		}
		if !port.Key.IsZero() {
			r.byKey[port.Key] = port
		}
	}
	return r
}

// Member is nil if there is none.
func (r Roster) Member(asn uint32) *Member { return r.byASN[asn] }

// IsGateway is false for an AS that is no member.
func (r Roster) IsGateway(asn uint32) bool { return r.byASN[asn] != nil && r.byASN[asn].Gateway }

// PortAt is nil if there is none.
func (r Roster) PortAt(address netip.Addr) *Port { return r.byAddress[address] }

// PortByKey is nil if there is none.
func (r Roster) PortByKey(key directory.Key) *Port { return r.byKey[key] }
