package cosign

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/irr"
)

// Memo keeps the last intersection for each AS, so that a change to one port does not recompute every member's
// prefixes. The zero value is ready, and safe for concurrent use.
type Memo struct {
	last sync.Map
}

func (m *Memo) intersect(asn uint32, a, b irr.Data) irr.Data {
	if directory.SameAuthorisation(a, b) {
		return a
	}
	type entry struct{ a, b, both irr.Data }
	found, _ := m.last.Load(asn)
	if last, ok := found.(entry); ok && directory.SameAuthorisation(last.a, a) && directory.SameAuthorisation(last.b, b) {
		return last.both
	}
	both := intersect(a, b)
	m.last.Store(asn, entry{a, b, both})
	return both
}

func intersect(a, b irr.Data) irr.Data {
	both := irr.Data{Ranges: irr.Intersect(a.Ranges, b.Ranges)}
	for _, origin := range a.Origins {
		if _, ok := slices.BinarySearch(b.Origins, origin); ok {
			both.Origins = append(both.Origins, origin)
		}
	}
	return both
}

// allowed is the most that an operator signs for an AS. One with no data on it, as after a restore, stands by what it
// signed before.
func (c Claims) allowed(asn uint32, previous *directory.Directory) (data irr.Data, claimed bool) {
	if data, claimed = c.Prefixes[asn]; claimed {
		return data, true
	}
	return previous.Authorisations[asn], false
}

func (a *Agreement) agreeOnPrefixes(memo *Memo) {
	agreed := map[uint32]irr.Data{}
	for asn := range a.next.ASNs() {
		exchange, byExchange := a.claims[directory.Exchange].allowed(asn, a.published.Directory)
		partner, byPartner := a.claims[directory.Partner].allowed(asn, a.published.Directory)
		both := memo.intersect(asn, exchange, partner)
		if len(both.Ranges) > 0 {
			agreed[asn] = both
		}
		if len(exchange.Ranges)+len(partner.Ranges) > 0 && !directory.SameAuthorisation(exchange, partner) {
			a.report(pb.DisputeKind_DISPUTE_KIND_PREFIXES, directory.Port{ASN: asn}, len(both.Ranges) > 0 && byExchange != byPartner,
				"the exchange authorises %d prefix ranges from %d origins, the partner %d from %d, and both %d from %d",
				len(exchange.Ranges), len(exchange.Origins), len(partner.Ranges), len(partner.Origins), len(both.Ranges), len(both.Origins))
		}
	}
	held := holdGrowth(agreed, a.published.Directory.Authorisations, directory.MaxPrefixBytes)
	unfit := slices.Concat(held, Fit(agreed), a.claims[directory.Exchange].Unfit, a.claims[directory.Partner].Unfit)
	slices.Sort(unfit)
	for _, asn := range slices.Compact(unfit) {
		a.report(pb.DisputeKind_DISPUTE_KIND_CONFLICT, directory.Port{ASN: asn}, len(agreed[asn].Ranges) > 0,
			"the directory has no room for the member's prefixes: narrow its AS-SET, or aggregate with bgpq4 -A")
	}
	a.next.Authorisations = agreed
}

// holdGrowth cuts the lists that grow most back to what the directory has of them, until all fit, and gives their AS
// numbers. A member's ROAs swell the list of each member whose AS-SET has it, which must not cost those what they had.
func holdGrowth(agreed, previous map[uint32]irr.Data, room int) (held []uint32) {
	for _, data := range agreed {
		room -= directory.EncodedSize(data)
	}
	if room >= 0 {
		return nil
	}
	kept, growth := map[uint32]irr.Data{}, map[uint32]int{}
	for asn, data := range agreed {
		more := directory.EncodedSize(data)
		if old := stillAgreed(data, previous[asn]); len(old.Ranges) > 0 {
			kept[asn] = old
			more -= directory.EncodedSize(old)
		}
		if more > 0 {
			growth[asn] = more
			room += more
		}
	}
	held = Overflow(growth, room)
	for _, asn := range held {
		if old, ok := kept[asn]; ok {
			agreed[asn] = old
		} else {
			delete(agreed, asn)
		}
	}
	return held
}

// stillAgreed leaves the previous ranges as they are written if it can, so that a held list needs no new version.
func stillAgreed(agreed, previous irr.Data) irr.Data {
	if directory.SameAuthorisation(agreed, previous) {
		return agreed
	}
	both := intersect(agreed, previous)
	if len(irr.Uncovered(agreed.Ranges, previous.Ranges)) == 0 {
		both.Ranges = previous.Ranges
	}
	return both
}

// Fit deletes the largest authorisations until a directory holds the rest, and gives their AS numbers. One member's
// huge list must not crowd out the others.
func Fit(all map[uint32]irr.Data) (unfit []uint32) {
	sizes := make(map[uint32]int, len(all))
	for asn, data := range all {
		sizes[asn] = directory.EncodedSize(data)
	}
	unfit = Overflow(sizes, directory.MaxPrefixBytes)
	for _, asn := range unfit {
		delete(all, asn)
	}
	return unfit
}

// Overflow gives the ASes for which there is no room when the smallest go first.
func Overflow(sizes map[uint32]int, room int) (unfit []uint32) {
	for _, asn := range slices.SortedFunc(maps.Keys(sizes), func(x, y uint32) int { return cmp.Or(sizes[x]-sizes[y], cmp.Compare(x, y)) }) {
		if room -= sizes[asn]; room < 0 {
			unfit = append(unfit, asn)
		}
	}
	return unfit
}
