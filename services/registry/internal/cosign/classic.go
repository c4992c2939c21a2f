package cosign

import (
	"fmt"
	"slices"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
)

// agreeOnClassicPorts adds a port only on both operators' word, because it shows the exchange every announcer's policy
// towards that AS. It drops one only when neither has it as classic, because its router may still need the routes.
func (a *Agreement) agreeOnClassicPorts() {
	a.next.Classic = nil
	room := directory.NewClassicRoom(a.next.Members)
	if !room.HasGateway() {
		return
	}
	published := a.published.Directory.Classic
	earlier := directory.IndexPorts(published)
	claims := [2]directory.ByAddress{directory.IndexPorts(a.claims[directory.Exchange].Classic), directory.IndexPorts(a.claims[directory.Partner].Classic)}
	for _, side := range directory.Sides {
		for _, claim := range a.claims[side].Classic {
			other, isClaimed := claims[side.Other()].Like(claim)
			before, held := earlier.Like(claim)
			switch {
			case !isClaimed:
				a.report(pb.DisputeKind_DISPUTE_KIND_CLASSIC, claim, held, "the port is classic at the %s only", side)
			case side == directory.Partner: // It was compared from the other side.
			case !claim.Matches(other):
				a.report(pb.DisputeKind_DISPUTE_KIND_CLASSIC, claim, held, "the classic port is at %v at the exchange, and at %v at the partner", claim.Addresses, other.Addresses)
			default:
				if claim.Name != other.Name {
					claim.Name = before.Name
				}
				if err := room.Take(claim); err != nil {
					a.report(pb.DisputeKind_DISPUTE_KIND_CONFLICT, claim, held, "it cannot be a classic port: %v", err)
				} else {
					a.next.Classic = append(a.next.Classic, claim)
				}
			}
		}
	}
	// There is no room for an earlier record whose address has gone to an agreed one.
	for _, port := range published {
		_, byExchange := claims[directory.Exchange].Like(port)
		_, byPartner := claims[directory.Partner].Like(port)
		if (byExchange || byPartner) && room.Take(port) == nil {
			a.next.Classic = append(a.next.Classic, port)
		}
	}
	slices.SortFunc(a.next.Classic, func(x, y directory.Port) int { return x.Addresses[0].Compare(y.Addresses[0]) })
}

func (r Reviewer) reviewClassicPorts(draft *directory.Directory) error {
	earlier, own := directory.IndexPorts(r.Published.Directory.Classic), directory.IndexPorts(r.Own.Classic)
	for _, port := range draft.Classic {
		before, _ := earlier.Like(port)
		claim, _ := own.Like(port)
		switch {
		case samePort(port, before):
		case !port.Matches(claim):
			return fmt.Errorf("%s: the partner has no such classic port", port)
		case port.Name != claim.Name && port.Name != before.Name:
			return fmt.Errorf("%s: the partner has another name", port)
		}
	}
	return nil
}
