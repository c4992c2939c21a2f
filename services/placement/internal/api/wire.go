package api

import (
	"encoding/hex"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	pb "ixward/proto/go/placement/v1"
	"ixward/services/placement/internal/plan"
	"ixward/services/placement/internal/rounds"
)

const contractIDBytes = 16

var problems = map[pb.Problem]error{
	pb.Problem_PROBLEM_INVALID:      plan.ErrInvalid,
	pb.Problem_PROBLEM_TOO_LARGE:    plan.ErrTooLarge,
	pb.Problem_PROBLEM_FULL:         plan.ErrFull,
	pb.Problem_PROBLEM_STUCK:        plan.ErrStuck,
	pb.Problem_PROBLEM_QUOTA:        rounds.ErrQuota,
	pb.Problem_PROBLEM_UNCONFIRMED:  rounds.ErrUnconfirmed,
	pb.Problem_PROBLEM_STOPPED:      errStopped,
	pb.Problem_PROBLEM_UNAUTHORISED: errUnauthorised,
}

func problem(err error) pb.Problem {
	for kind, cause := range problems {
		if errors.Is(err, cause) {
			return kind
		}
	}
	return pb.Problem_PROBLEM_UNSPECIFIED
}

func parsePrefix(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil {
		return prefix, fmt.Errorf("%.64q is not a prefix", text)
	}
	return prefix, nil
}

// moment keeps a far date from overflowing into the past.
func moment(seconds uint64) time.Time { return time.Unix(int64(min(seconds, 1<<40)), 0) }

func agentReport(position uint32, request *pb.MemberRequest) (rounds.AgentReport, reported, error) {
	report, byPrefix := rounds.AgentReport{Member: position, Obeyed: rounds.Serial(request.Obeyed)}, reported{}
	for _, each := range request.Contracts {
		prefix, err := parsePrefix(each.Prefix)
		if err != nil {
			return report, nil, err
		}
		if len(each.Id) != contractIDBytes {
			return report, nil, fmt.Errorf("the contract for %s needs an ID of %d bytes", prefix, contractIDBytes)
		}
		byPrefix[prefix] = each
		contract := rounds.Contract{Prefix: prefix, Rules: int(each.Rules), Reserve: each.Reserve, Expires: moment(each.Expires)}
		for _, id := range each.Avoid {
			contract.Avoid = append(contract.Avoid, hex.EncodeToString(id))
		}
		for _, share := range each.Steering {
			contract.Steering = append(contract.Steering, plan.Share{Instance: hex.EncodeToString(share.Instance), Weight: share.Weight})
		}
		report.Contracts = append(report.Contracts, contract)
	}
	return report, byPrefix, nil
}

func instanceReport(request *pb.InstanceRequest) (rounds.InstanceReport, error) {
	report := rounds.InstanceReport{
		ID: hex.EncodeToString(request.Id), Obeyed: rounds.Serial(request.Obeyed),
		Rules: int(request.Rules), Bandwidth: request.Bandwidth, Draining: request.Draining,
	}
	for _, each := range request.Holdings {
		prefix, err := parsePrefix(each.Prefix)
		if err != nil {
			return report, err
		}
		slice := rounds.Slice{Member: each.Member, Prefix: prefix}
		report.Holdings = append(report.Holdings, rounds.Holding{Slice: slice, Rules: int(each.Rules), Rate: each.Rate, Expires: moment(each.Expires)})
	}
	return report, nil
}

func (r *round) forMember(position uint32) *pb.MemberResponse {
	response := &pb.MemberResponse{Protocol: protocol, Serial: uint64(r.Serial)}
	for _, each := range r.Assignments[position] {
		assignment := &pb.Assignment{Prefix: each.Prefix.String(), Rules: uint32(each.Rules)}
		if each.Problem != nil {
			assignment.Problem, assignment.Detail = problem(each.Problem), each.Problem.Error()
		}
		for _, id := range each.Install {
			assignment.Install = append(assignment.Install, r.filters[id])
		}
		for _, share := range each.Steer {
			assignment.Steer = append(assignment.Steer, &pb.Share{Instance: r.filters[share.Instance].Id, Weight: share.Weight})
		}
		response.Assignments = append(response.Assignments, assignment)
	}
	return response
}

// forInstance is nil for an instance that counts as dead: empty grants would make it drop slices that may be in use.
func (r *round) forInstance(id string) *pb.InstanceResponse {
	grants, live := r.Grants[id]
	if !live {
		return nil
	}
	response := &pb.InstanceResponse{Protocol: protocol, Serial: uint64(r.Serial), Drained: slices.Contains(r.Drained, id)}
	for _, grant := range grants {
		response.Grants = append(response.Grants, &pb.Grant{
			Member: grant.Slice.Member, Prefix: grant.Slice.Prefix.String(), Rules: uint32(grant.Rules), Expires: uint64(grant.Expires.Unix()),
		})
	}
	return response
}
