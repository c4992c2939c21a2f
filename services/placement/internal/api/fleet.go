package api

import (
	"cmp"
	"math"
	"slices"
	"strings"

	pb "ixward/proto/go/placement/v1"
	registrypb "ixward/proto/go/registry/v1"
	"ixward/services/placement/internal/members"
	"ixward/services/placement/internal/plan"
)

// How many slices are listed for one instance, and for all.
const (
	instanceSlices = 100
	fleetSlices    = 8000
)

// fleetStatus is what staff see of a round.
func (r *round) fleetStatus(ports map[uint32]members.Port) *registrypb.FleetStatus {
	avoidedBy := r.avoidance()
	status := &registrypb.FleetStatus{Missing: uint32(r.Demand.More)}
	for id, filter := range r.filters {
		instance := describeInstance(r.instances[id], ports, min(instanceSlices, fleetSlices/len(r.filters)))
		instance.Endpoint, instance.AvoidedBy, instance.Pinned = filter.Endpoint, avoidedBy[string(filter.Id)], uint32(r.Pinned[id])
		instance.Spare, instance.Overloaded = slices.Contains(r.Demand.Spare, id), slices.Contains(r.Overloaded, id)
		status.Instances = append(status.Instances, instance)
	}
	slices.SortFunc(status.Instances, func(a, b *registrypb.FilterInstance) int {
		return cmp.Or(strings.Compare(a.Endpoint, b.Endpoint), slices.Compare(a.Id, b.Id))
	})
	return status
}

// avoidance counts a contract once for an instance, however often it names it.
func (r *round) avoidance() map[string]uint32 {
	counts := map[string]uint32{}
	for position, assignments := range r.Assignments {
		for _, assignment := range assignments {
			named := map[string]bool{}
			for _, id := range r.reports[position][assignment.Prefix].GetAvoid() {
				named[string(id)] = true
			}
			for id := range named {
				counts[id]++
			}
		}
	}
	return counts
}

func describeInstance(
	report *pb.InstanceRequest,
	ports map[uint32]members.Port,
	listed int,
) *registrypb.FilterInstance {
	instance := &registrypb.FilterInstance{
		Id: report.Id, Enclave: report.Enclave, MaxRules: report.Rules, Bandwidth: validRate(report.Bandwidth),
		Draining: report.Draining, SliceCount: uint32(len(report.Holdings)),
	}
	for _, holding := range report.Holdings {
		slice := &registrypb.FilterSlice{
			Asn:    ports[holding.Member].ASN,
			Prefix: holding.Prefix,
			Rules:  holding.Rules,
			Rate:   validRate(holding.Rate),
		}
		instance.Rules, instance.Rate = instance.Rules+slice.Rules, instance.Rate+slice.Rate
		instance.Slices = append(instance.Slices, slice)
	}
	slices.SortFunc(instance.Slices, func(a, b *registrypb.FilterSlice) int {
		return cmp.Or(cmp.Compare(b.Rate, a.Rate), strings.Compare(a.Prefix, b.Prefix))
	})
	instance.Slices = instance.Slices[:min(listed, len(instance.Slices))]
	return instance
}

func validRate(rate float64) float64 {
	if math.IsNaN(rate) {
		return 0
	}
	return min(max(rate, 0), plan.MaxRate)
}
