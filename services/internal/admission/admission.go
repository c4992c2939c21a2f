// Package admission is what staff have decided on which contracts may run, as the registry and placement both read it.
package admission

import (
	"cmp"
	"net/netip"
	"time"

	pb "ixward/proto/go/registry/v1"
)

// Gigabit is 1 Gb/s in bytes a second.
const Gigabit = 1e9 / 8

var builtIn = &pb.Quota{Contracts: new(uint32(64)), Rules: new(uint32(10_000)), Reserve: new(10 * Gigabit)}

// Rules never change. The zero value has the built-in quota and no stops.
type Rules struct {
	quotas map[uint32]*pb.Quota
	stops  map[uint32][]stop
}

type stop struct {
	*pb.Stop
	prefix netip.Prefix
}

// New indexes quotas and stops by AS number.
func New(decided *pb.WatchAdmissionResponse) Rules {
	r := Rules{map[uint32]*pb.Quota{}, map[uint32][]stop{}}
	for _, quota := range decided.Quotas {
		r.quotas[quota.Asn] = quota
	}
	for _, each := range decided.Stops {
		// One that is invalid overlaps nothing.
		prefix, _ := netip.ParsePrefix(each.Prefix)
		r.stops[each.Asn] = append(r.stops[each.Asn], stop{each, prefix})
	}
	return r
}

// Overlay gives the first quota, with each limit that it lacks from the next that has it. Any may be nil but the first.
func Overlay(quotas ...*pb.Quota) *pb.Quota {
	made := &pb.Quota{Asn: quotas[0].Asn}
	for _, quota := range quotas {
		if quota != nil {
			made.Contracts, made.Rules, made.Reserve = cmp.Or(made.Contracts, quota.Contracts), cmp.Or(made.Rules, quota.Rules), cmp.Or(made.Reserve, quota.Reserve)
		}
	}
	return made
}

// Set is the quota as staff set it for an AS, or for the default under 0. It is nil if they have not.
func (r Rules) Set(asn uint32) *pb.Quota { return r.quotas[asn] }

// Quota has all limits of each port of an AS.
func (r Rules) Quota(asn uint32) *pb.Quota {
	return Overlay(&pb.Quota{Asn: asn}, r.quotas[asn], r.quotas[0], builtIn)
}

// Stop is one that is in force on a prefix that overlaps this one, for preference on this very one, or else nil.
func (r Rules) Stop(now time.Time, asn uint32, prefix netip.Prefix) (found *pb.Stop) {
	for _, each := range r.stops[asn] {
		inForce := each.Until == 0 || each.Until > uint64(now.Unix())
		if inForce && each.prefix.Overlaps(prefix) && (found == nil || each.prefix == prefix) {
			found = each.Stop
		}
	}
	return found
}
