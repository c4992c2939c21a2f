package cosign

import (
	"fmt"
	"slices"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
)

func endpointsByKey(claims []Claim) map[directory.Key]directory.Endpoints {
	byKey := make(map[directory.Key]directory.Endpoints, len(claims))
	for _, claim := range claims {
		byKey[claim.Key] = claim.Endpoints
	}
	return byKey
}

func endpointsByPosition(members []directory.Member) map[uint32]directory.Endpoints {
	byPosition := make(map[uint32]directory.Endpoints, len(members))
	for _, member := range members {
		byPosition[member.Position] = member.Endpoints
	}
	return byPosition
}

// allHolders is what surelink endpoints give way to, so that no member can hold up another record.
func allHolders(next *directory.Directory) directory.Holders {
	holders := next.Holders()
	holders.AddFleet(next.Fleet)
	for _, side := range directory.Sides {
		holders.AddSplitbox(side, next.Splitbox[side])
	}
	return holders
}

// agreeOnEndpoints changes a member's list only on both operators' word. Otherwise the exchange could drop the
// endpoints by which a member avoids its fabric.
func (a *Agreement) agreeOnEndpoints() {
	earlier := endpointsByPosition(a.published.Directory.Members)
	atExchange, atPartner := endpointsByKey(a.claims[directory.Exchange].Ports), endpointsByKey(a.claims[directory.Partner].Ports)
	a.endpoints = make([]directory.Endpoints, len(a.next.Members))
	for index, member := range a.next.Members {
		exchange, byExchange := atExchange[member.Key]
		partner, byPartner := atPartner[member.Key]
		a.endpoints[index] = earlier[member.Position]
		switch {
		case !byExchange || !byPartner: // The port itself is disputed.
		case slices.Equal(exchange, partner):
			a.endpoints[index] = exchange
		default:
			a.report(pb.DisputeKind_DISPUTE_KIND_SURELINK, member.Port, len(earlier[member.Position]) > 0,
				"the exchange has the surelink endpoints %v, and the partner %v", exchange, partner)
		}
	}
	for index, clashes := range a.fitEndpoints(&a.next) {
		for _, clash := range clashes {
			a.report(pb.DisputeKind_DISPUTE_KIND_SURELINK, a.next.Members[index].Port, false, "%v", clash)
		}
	}
}

// fitEndpoints gives next the agreed endpoints for which the rest of it leaves room, and gives each member's clashes.
func (a *Agreement) fitEndpoints(next *directory.Directory) [][]error {
	holders, clashes := allHolders(next), make([][]error, len(next.Members))
	next.Members = slices.Clone(next.Members)
	for index, member := range next.Members {
		next.Members[index].Endpoints, clashes[index] = holders.FitEndpoints(member.Port, a.endpoints[index], next.PeeringLANs)
	}
	return clashes
}

// reviewEndpoints takes a member's whole list from the partner's own claim, or from the directory before.
func (r Reviewer) reviewEndpoints(draft *directory.Directory) error {
	holders, earlier, own := allHolders(draft), endpointsByPosition(r.Published.Directory.Members), endpointsByKey(r.Own.Ports)
	for _, member := range draft.Members {
		isFrom := func(list directory.Endpoints) bool {
			fitted, _ := holders.FitEndpoints(member.Port, list, draft.PeeringLANs)
			return slices.Equal(member.Endpoints, fitted)
		}
		claim, isClaimed := own[member.Key]
		if !isFrom(earlier[member.Position]) && (!isClaimed || !isFrom(claim)) {
			return fmt.Errorf("%s: the partner has other surelink endpoints", member.Port)
		}
	}
	return nil
}
