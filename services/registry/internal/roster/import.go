package roster

import (
	"fmt"
	"net"
	"net/netip"
	"slices"

	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/ixf"
)

// Import makes the roster match an export. Unless removeAbsent, it removes no member and no port that has a key.
// It never removes a gateway, which the exchange runs and an export seldom lists.
func (p *Plan) Import(export ixf.Export, removeAbsent bool) {
	p.Warnings = append(p.Warnings, export.Skipped...)
	present := make(map[uint32]bool, len(export.Members))
	for _, member := range export.Members {
		present[member.ASN] = true
		p.PutMember(member.ASN, func(m *Member) { m.Name, m.ImportedLimits = member.Name, member.MaxPrefixes() })
		for _, absent := range p.importPorts(member) {
			if absent.Gateway {
				continue
			}
			if removeAbsent || absent.Key.IsZero() {
				p.RemovePort(absent)
			} else {
				p.Warnings = append(p.Warnings, fmt.Sprintf("%s is not in the file, and stays because it has a key", absent))
			}
		}
	}
	for _, member := range p.from.Members {
		switch {
		case present[member.ASN] || member.Gateway:
		case removeAbsent:
			p.RemoveMember(member)
		default:
			p.Warnings = append(p.Warnings, fmt.Sprintf("AS%d is not in the file, and stays", member.ASN))
		}
	}
}

// importPorts gives the member's ports that the file lacks. A port of the file continues one with an address in
// common, for preference one with a key, or else one with a MAC in common, as after renumbering.
func (p *Plan) importPorts(member ixf.Member) []*Port {
	var existing []*Port
	if old := p.from.Member(member.ASN); old != nil {
		existing = old.Ports
	}
	continues, taken := make([]*Port, len(member.Ports)), map[*Port]bool{}
	match := func(index int, old *Port) {
		if continues[index] == nil && old != nil && old.ASN == member.ASN && !taken[old] {
			continues[index], taken[old] = old, true
		}
	}
	for _, keyed := range []bool{true, false} {
		for index, port := range member.Ports {
			for _, address := range port.Addresses {
				if old := p.from.PortAt(address); old != nil && old.Key.IsZero() != keyed {
					match(index, old)
				}
			}
		}
	}
	byMAC := map[string]*Port{}
	for _, old := range existing {
		for _, mac := range old.MACs {
			if !taken[old] {
				byMAC[string(mac)] = old
			}
		}
	}
	for index, port := range member.Ports {
		for _, mac := range port.MACs {
			match(index, byMAC[string(mac)])
		}
		p.PutPort(continues[index], NewPort(member.ASN, port))
	}
	return slices.DeleteFunc(slices.Clone(existing), func(old *Port) bool { return taken[old] })
}

// NewPort puts addresses and MACs in the one order in which two operators compare them.
func NewPort(asn uint32, port ixf.Port) directory.Port {
	macs := slices.SortedFunc(slices.Values(port.MACs), slices.Compare[net.HardwareAddr])
	return directory.Port{
		ASN:       asn,
		Addresses: slices.Compact(slices.SortedFunc(slices.Values(port.Addresses), netip.Addr.Compare)),
		MACs:      slices.CompactFunc(macs, slices.Equal[net.HardwareAddr]),
	}
}
