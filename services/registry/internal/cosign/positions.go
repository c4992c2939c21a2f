package cosign

import (
	"cmp"
	"net/netip"
	"slices"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
)

// continuePositions gives each candidate the member that it continues: the one with its AS number and its key, or
// else with its AS number and one of its addresses. No member is continued twice.
func (a *Agreement) continuePositions(candidates []*candidate) {
	taken := map[uint32]bool{}
	for _, each := range candidates {
		if member, ok := a.published.Member(each.Key); ok && member.ASN == each.ASN {
			each.continues, taken[member.Position] = &member, true
		}
	}
	for _, each := range candidates {
		if each.continues != nil {
			continue
		}
		like := a.published.MembersLike(each.Port)
		if index := slices.IndexFunc(like, func(member directory.Member) bool { return !taken[member.Position] }); index >= 0 {
			each.continues, taken[like[index].Position] = &like[index], true
		}
	}
}

// held gives the published members that stay as they are, given the candidates that will be listed.
func (a *Agreement) held(candidates []*candidate) []directory.Member {
	replaced := make(map[directory.Key]bool, len(candidates))
	for _, each := range candidates {
		replaced[each.Key] = true
		if each.continues != nil {
			replaced[each.continues.Key] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(a.published.Directory.Members), func(member directory.Member) bool {
		return replaced[member.Key] || a.gone(member.Key)
	})
}

// withoutConflicts reports and leaves out the candidates that cannot be listed.
func (a *Agreement) withoutConflicts(candidates []*candidate) []*candidate {
	a.continuePositions(candidates)
	refuse := func(each *candidate, format string, arguments ...any) bool {
		a.report(pb.DisputeKind_DISPUTE_KIND_CONFLICT, each.Port, each.continues != nil, format, arguments...)
		return true
	}
	width := a.next.Width
	candidates = slices.DeleteFunc(candidates, func(each *candidate) bool {
		placed := slices.Index(each.placed[:], true)
		switch {
		case a.published.Chains.Has(each.Key) || a.next.Servers.Has(each.Key):
			return refuse(each, "the key is also an operator's or a route server's")
		case each.continues != nil:
			return false
		case placed >= 0:
			return refuse(each, "the port left the directory, and must enrol with the %s again", directory.Side(placed))
		case width >= directory.MaxWidth:
			return refuse(each, "all %d positions have been given out", directory.MaxWidth)
		}
		width++
		return false
	})
	// A candidate that is left out leaves its earlier record held, whose address the next may have wanted.
	for before := -1; before != len(candidates); {
		before = len(candidates)
		holders, gateways := make(map[netip.Addr]*directory.Port, 2*before), map[uint32]bool{}
		for _, member := range a.held(candidates) {
			gateways[member.ASN] = member.Gateway
			for _, address := range member.Addresses {
				holders[address] = &member.Port
			}
		}
		candidates = slices.DeleteFunc(candidates, func(each *candidate) bool {
			if gateway, seen := gateways[each.ASN]; seen && gateway != each.Gateway {
				return refuse(each, "the directory still lists another port of the AS with the other gateway role")
			}
			gateways[each.ASN] = each.Gateway
			for _, address := range each.Addresses {
				if holder := holders[address]; holder != nil {
					return refuse(each, "the directory still lists %s for %s", address, holder)
				}
				holders[address] = &each.Port
			}
			return false
		})
	}
	return candidates
}

func (a *Agreement) place(candidates []*candidate) {
	a.next.Members = a.held(candidates)
	misnamed := map[uint32]bool{}
	for _, each := range candidates {
		member := directory.Member{Position: a.next.Width, Port: each.Port}
		earlierName := ""
		if each.continues != nil {
			member.Position, earlierName = each.continues.Position, each.continues.Name
		} else {
			a.next.Width++
		}
		if exchange, partner := each.names[directory.Exchange], each.names[directory.Partner]; exchange != partner {
			member.Name = earlierName
			if !misnamed[each.ASN] {
				misnamed[each.ASN] = true
				a.report(pb.DisputeKind_DISPUTE_KIND_NAME, directory.Port{ASN: each.ASN}, earlierName != "",
					"the exchange has the name %q, and the partner %q", exchange, partner)
			}
		}
		a.next.Members = append(a.next.Members, member)
	}
	slices.SortFunc(a.next.Members, func(x, y directory.Member) int { return cmp.Compare(x.Position, y.Position) })
}
