package api

import (
	"context"
	"net/netip"
	"slices"
	"time"

	pb "ixward/proto/go/placement/v1"
	registrypb "ixward/proto/go/registry/v1"
	"ixward/services/internal/keys"
	"ixward/services/placement/internal/plan"
	"ixward/services/placement/internal/rounds"
)

const (
	// What is read of a contract's violations, and recorded of a list of instances.
	maxViolations = 16
	maxInstances  = plan.MaxCopies
)

// reported is an agent's last report. It never changes.
type reported map[netip.Prefix]*pb.Contract

// record follows the rounds as a stream does, so that a slow disk holds none of them up.
func (s *Service) record(ctx context.Context) {
	for latest := s.current(); ; {
		select {
		case <-ctx.Done():
			return
		case <-latest.superseded:
		}
		latest = s.current()
		now, ports := time.Now(), s.registry.List().Ports
		records := make(map[uint32][]*registrypb.ContractRecord, len(latest.reports))
		for position, report := range latest.reports {
			records[position] = nil
			for _, assignment := range latest.Assignments[position] {
				record := latest.describe(report[assignment.Prefix], assignment)
				record.Position, record.Asn, record.Address = position, ports[position].ASN, ports[position].Address.String()
				records[position] = append(records[position], record)
			}
		}
		s.registry.ShowFleet(latest.fleetStatus(ports))
		s.registry.Record(now, records)
	}
}

func (r *round) describe(asked *pb.Contract, assignment rounds.Assignment) *registrypb.ContractRecord {
	audits := asked.Audits
	record := &registrypb.ContractRecord{
		Id: asked.Id, Prefix: assignment.Prefix.String(), Rules: asked.Rules, Standby: asked.Standby, Expires: asked.Expires,
		Verified: audits.GetVerified(), Violated: audits.GetViolated(), Unverified: audits.GetUnverified(),
	}
	if plan.ValidateSize(0, asked.Reserve) == nil {
		record.Reserve = asked.Reserve
	}
	if assignment.Problem != nil {
		record.Problem = assignment.Problem.Error()
	}
	for _, share := range last(assignment.Steer, maxInstances) {
		record.Instances = append(record.Instances, r.filters[share.Instance].Endpoint)
		record.Simulated = record.Simulated || r.instances[share.Instance].GetEnclave() == pb.Enclave_ENCLAVE_SIMULATED
	}
	slices.Sort(record.Instances)
	for _, each := range last(audits.GetViolations(), maxViolations) {
		instances := slices.DeleteFunc(slices.Clone(last(each.Instances, maxInstances)), func(id []byte) bool { return len(id) != len(keys.Key{}) })
		record.Violations = append(record.Violations, &registrypb.ContractViolation{
			Number: each.Number, Time: each.Time, Instances: instances, Lost: each.Lost, Injected: each.Injected,
		})
	}
	return record
}

func last[T any](items []T, most int) []T { return items[max(0, len(items)-most):] }
