package cosign

import (
	"errors"
	"fmt"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
)

// HostClashes says why hosts are left out. They are among the disputes too.
type HostClashes struct {
	Fleet    []error
	Splitbox [2][]error
}

// WantedFleet is the filter fleet as the exchange states it, or as the directory has it if the exchange never has.
func WantedFleet(published *directory.Directory, claims [2]Claims) directory.Fleet {
	if stated := claims[directory.Exchange].Fleet; stated != nil {
		return *stated
	}
	return published.Fleet
}

// WantedSplitbox is one operator's SplitBox hosts as it states them, or as the directory has them if it never has.
func WantedSplitbox(published *directory.Directory, side directory.Side, own Claims) directory.Hosts {
	if own.Splitbox != nil {
		return *own.Splitbox
	}
	return published.Splitbox[side]
}

// agreedHolders is what hosts give way to: all of that needs both operators, and a host is one's word.
func agreedHolders(published *directory.Publication, next *directory.Directory) directory.Holders {
	holders := next.Holders()
	holders.AddRoots(published.Chains)
	return holders
}

// fitProcessors gives the partner's hosts in the next directory. They take nothing that is listed for the exchange's,
// and do not depend on what the exchange wants next, so the partner can work them out alone.
func fitProcessors(published *directory.Publication, next *directory.Directory, partner Claims) (directory.Hosts, []error) {
	wanted := WantedSplitbox(published.Directory, directory.Partner, partner)
	if len(wanted) == 0 {
		return nil, nil
	}
	holders := agreedHolders(published, next)
	holders.AddSplitbox(directory.Exchange, published.Directory.Splitbox[directory.Exchange])
	holders.AddFleet(published.Directory.Fleet)
	return holders.FitSplitbox(directory.Partner, wanted)
}

// fitHosts gives next the hosts for which the rest of it leaves room. What is listed for one operator's hosts is never
// given to the other's, so neither can push the other's out.
func (a *Agreement) fitHosts(next *directory.Directory) (clashes HostClashes) {
	const exchange, partner = directory.Exchange, directory.Partner
	previous := a.published.Directory
	next.Splitbox[partner], clashes.Splitbox[partner] = fitProcessors(a.published, next, a.claims[partner])
	holders := agreedHolders(a.published, next)
	holders.AddSplitbox(partner, previous.Splitbox[partner])
	holders.AddSplitbox(partner, next.Splitbox[partner])
	next.Splitbox[exchange], clashes.Splitbox[exchange] = holders.FitSplitbox(exchange, WantedSplitbox(previous, exchange, a.claims[exchange]))
	next.Fleet, clashes.Fleet = holders.Fit(WantedFleet(previous, a.claims))
	return clashes
}

func (a *Agreement) agreeOnHosts() {
	a.Clashes = a.fitHosts(&a.next)
	for _, clashes := range [][]error{a.Clashes.Fleet, a.Clashes.Splitbox[directory.Exchange], a.Clashes.Splitbox[directory.Partner]} {
		for _, clash := range clashes {
			a.report(pb.DisputeKind_DISPUTE_KIND_CONFLICT, directory.Port{}, false, "%v", clash)
		}
	}
}

// reviewProcessors lets an addition wait for a later version, but no removal or change.
func (r Reviewer) reviewProcessors(draft *directory.Directory) error {
	drafted, previous := draft.Splitbox[directory.Partner], r.Published.Directory.Splitbox[directory.Partner]
	for pair, server := range draft.Servers[directory.Exchange].All() {
		if previous.Clashes(server) {
			return fmt.Errorf("server A of pair %d has the key or the endpoint of a SplitBox processor", pair)
		}
	}
	due, _ := fitProcessors(r.Published, draft, r.Own)
	if drafted.Equal(due) || drafted.Equal(previous) && len(previous.Without(due)) == 0 {
		return nil
	}
	return errors.New("its SplitBox processors are not the partner's")
}
