package roster

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/cosign"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/document"
)

// The kinds of change.
const (
	Added   = pb.ChangeKind_CHANGE_KIND_ADDED
	Changed = pb.ChangeKind_CHANGE_KIND_CHANGED
	Removed = pb.ChangeKind_CHANGE_KIND_REMOVED
)

// Plan is changes to a roster. What would change nothing is left out.
type Plan struct {
	Changes  []*pb.Change
	Warnings []string

	PutMembers     []Member
	RemovedMembers []uint32
	PutPorts       []Port
	RemovedPorts   []*Port

	from     Roster
	problems []error
}

// Plan starts with no changes.
func (r Roster) Plan() *Plan { return &Plan{from: r} }

// PutMember adds a member or changes it. edit gets the member as it stands, or an empty one.
func (p *Plan) PutMember(asn uint32, edit func(*Member)) {
	old, change := &Member{ASN: asn}, &pb.Change{Kind: Added, Asn: asn}
	if found := p.from.Member(asn); found != nil {
		old, change.Kind = found, Changed
	}
	member := *old
	edit(&member)
	if change.Detail = member.Name; change.Kind == Changed {
		if change.Detail = describeEdit(old, &member); change.Detail == "" {
			return
		}
	} else if member.Limits() != (directory.Limits{}) {
		change.Detail += "; prefix limits " + member.Limits().String()
	}
	if asn == 0 {
		p.problems = append(p.problems, errors.New("AS number 0 is reserved (RFC 7607)"))
	} else if err := directory.ValidateName(member.Name); err != nil {
		p.problems = append(p.problems, fmt.Errorf("AS%d: %w", asn, err))
	}
	p.Changes, p.PutMembers = append(p.Changes, change), append(p.PutMembers, member)
}

func describeEdit(old, edited *Member) string {
	var parts []string
	compare := func(format string, before, after any) {
		if before != after {
			parts = append(parts, fmt.Sprintf(format, before, after))
		}
	}
	compare("name %q -> %q", old.Name, edited.Name)
	compare("gateway %t -> %t", old.Gateway, edited.Gateway)
	compare("imported prefix limits %s -> %s", old.ImportedLimits, edited.ImportedLimits)
	compare("prefix limits %s -> %s", old.StaffLimits, edited.StaffLimits)
	return strings.Join(parts, "; ")
}

// RemoveMember removes its ports too.
func (p *Plan) RemoveMember(member *Member) {
	for _, port := range member.Ports {
		p.RemovePort(port)
	}
	p.Changes = append(p.Changes, &pb.Change{Kind: Removed, Asn: member.ASN, Detail: member.Name})
	p.RemovedMembers = append(p.RemovedMembers, member.ASN)
}

// PutPort adds a port if old is nil, and otherwise gives old the addresses and MACs of port.
func (p *Plan) PutPort(old *Port, port directory.Port) {
	if err := port.Validate(); err != nil {
		p.problems = append(p.problems, fmt.Errorf("%s: %w", port, err))
		return
	}
	change := &pb.Change{Kind: Added, Asn: port.ASN, Address: port.Addresses[0].String(), Detail: describe(port)}
	put := Port{Port: port}
	if old != nil {
		if put.ID, put.Key, put.Gateway = old.ID, old.Key, old.Gateway; old.Matches(put.Port) {
			return
		}
		change.Kind, change.Detail, change.Enrolled = Changed, describe(old.Port)+" -> "+change.Detail, !old.Key.IsZero()
	}
	p.Changes, p.PutPorts = append(p.Changes, change), append(p.PutPorts, put)
}

// RemovePort drops its key too.
func (p *Plan) RemovePort(port *Port) {
	change := &pb.Change{Kind: Removed, Asn: port.ASN, Address: port.Addresses[0].String(), Detail: describe(port.Port), Enrolled: !port.Key.IsZero()}
	if change.Enrolled {
		change.Detail += ", key " + port.Key.String()
	}
	p.Changes, p.RemovedPorts = append(p.Changes, change), append(p.RemovedPorts, port)
}

func describe(port directory.Port) string {
	return strings.Join(slices.Concat(Spell(port.Addresses), Spell(port.MACs)), ", ")
}

// Spell gives the text of each.
func Spell[T fmt.Stringer](items []T) []string {
	texts := make([]string, len(items))
	for index, item := range items {
		texts[index] = item.String()
	}
	return texts
}

// Finish puts the changes in order, and names what is wrong with the roster that they would give.
func (p *Plan) Finish() error {
	slices.SortStableFunc(p.Changes, func(a, b *pb.Change) int { return cmp.Compare(a.Asn, b.Asn) })
	replaced := map[int64]bool{}
	ports, members := len(p.from.Ports)-len(p.RemovedPorts), len(p.from.Members)-len(p.RemovedMembers)
	for _, port := range p.RemovedPorts {
		replaced[port.ID] = true
	}
	for _, port := range p.PutPorts {
		if replaced[port.ID] = true; port.ID == 0 {
			ports++
		}
	}
	for _, member := range p.PutMembers {
		if p.from.Member(member.ASN) == nil {
			members++
		}
	}
	if max(ports, members) > cosign.MaxPorts {
		return fmt.Errorf("a registry holds at most %d members and as many ports", cosign.MaxPorts)
	}
	taken := map[netip.Addr]bool{}
	for _, port := range p.PutPorts {
		for _, address := range port.Addresses {
			if holder := p.from.PortAt(address); holder != nil && !replaced[holder.ID] {
				p.problems = append(p.problems, fmt.Errorf("%s: %s belongs to %s, which must be changed or removed first", port, address, holder))
			} else if taken[address] {
				p.problems = append(p.problems, fmt.Errorf("%s: %s is listed twice", port, address))
			}
			taken[address] = true
		}
	}
	return document.Join(p.problems)
}
