package cosign

import (
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
)

// WantedFleet is the filter fleet as the exchange states it, or as the directory has it if the exchange never has.
func WantedFleet(published *directory.Directory, claims [2]Claims) directory.Fleet {
	if stated := claims[directory.Exchange].Fleet; stated != nil {
		return *stated
	}
	return published.Fleet
}

// fitFleet gives what the rest of a directory leaves of the fleet. All of that is agreed by both operators, and the
// fleet is one's word, so the fleet gives way.
func (a *Agreement) fitFleet(next *directory.Directory) (directory.Fleet, []error) {
	wanted := WantedFleet(a.published.Directory, a.claims)
	if wanted.IsZero() {
		return wanted, nil
	}
	holders := next.Holders()
	holders.AddRoots(a.published.Chains)
	return holders.Fit(wanted)
}

func (a *Agreement) agreeOnFleet() {
	a.next.Fleet, a.FleetClashes = a.fitFleet(&a.next)
	for _, clash := range a.FleetClashes {
		a.report(pb.DisputeKind_DISPUTE_KIND_CONFLICT, directory.Port{}, false, "%v", clash)
	}
}
