package server_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/placement/v1"
	registrypb "ixward/proto/go/registry/v1"
)

// agent reports until placement stops, and keeps its last assignments.
type agent struct {
	peers
	report      *pb.MemberRequest
	assignments []*pb.Assignment
}

func (a *agent) connect(e *exchange) {
	a.running.Wait()
	a.assignments = nil
	talk(&a.peers, must(e.client(e.members[0]).Member(e.t.Context())), a.report, func(orders *pb.MemberResponse) {
		a.report.Obeyed, a.assignments = orders.Serial, orders.Assignments
	})
}

func (a *agent) change(edit func(*pb.Contract)) {
	a.Lock()
	defer a.Unlock()
	edit(a.report.Contracts[0])
}

func (a *agent) untilProblem(t *testing.T, prefix string, problem pb.Problem) (detail string) {
	t.Helper()
	a.until(t, func() bool {
		found := len(a.assignments) == 1 && a.assignments[0].Prefix == prefix && a.assignments[0].Problem == problem
		if found {
			detail = a.assignments[0].Detail
		}
		return found
	})
	return detail
}

func TestAStopHoldsAgainstNewIDsNestedPrefixesAndARestart(t *testing.T) {
	e, a := running(t), &agent{report: contract()}
	e.decided <- &registrypb.WatchAdmissionResponse{Stops: []*registrypb.Stop{
		{Asn: 64500, Prefix: "192.0.2.0/25", Reason: "unpaid"},
		{Asn: 64500, Prefix: "192.0.2.128/25", Reason: "over", Until: 1},
		{Asn: 64501, Prefix: "192.0.2.128/25", Reason: "another's"},
	}}
	a.connect(e)
	assert.Equal(t, "the exchange's staff have stopped it, with all that overlaps 192.0.2.0/25, until further notice: unpaid",
		a.untilProblem(t, "192.0.2.0/24", pb.Problem_PROBLEM_STOPPED))

	e.registry.Stop()
	e.stop()
	e.start()
	a.connect(e)
	// There are no instances, so FULL shows that a contract is admitted.
	for prefix, problem := range map[string]pb.Problem{
		"192.0.2.0/26": pb.Problem_PROBLEM_STOPPED, "192.0.2.128/25": pb.Problem_PROBLEM_FULL, "192.0.2.0/23": pb.Problem_PROBLEM_UNAUTHORISED,
	} {
		a.change(func(c *pb.Contract) { c.Prefix, c.Id = prefix, bytes.Repeat([]byte{byte(problem)}, 16) })
		a.untilProblem(t, prefix, problem)
	}
}

func TestWhatHappensWhileTheRegistryIsDownReachesItAfterARestart(t *testing.T) {
	e, a := running(t), &agent{report: contract()}
	e.down.Store(true)
	a.report.Contracts[0].Standby = true
	a.report.Contracts[0].Audits = &pb.Audits{Verified: 7, Violated: 1, Violations: []*pb.Violation{{Number: 1, Lost: 40, Instances: [][]byte{make([]byte, 32), {1}}}}}
	saved := func(count int) {
		require.Eventually(t, func() bool {
			var stored registrypb.RecordContractsRequest
			content, err := os.ReadFile(filepath.Join(e.folder, "placement", "records"))
			return err == nil && proto.Unmarshal(content, &stored) == nil && len(stored.Records) == count
		}, patience, poll)
	}
	a.connect(e)
	saved(1)
	a.change(func(c *pb.Contract) { c.Id, c.Audits = bytes.Repeat([]byte{2}, 16), nil })
	saved(2)
	assert.Contains(t, e.metrics(), "ixward_placement_records_unsent 2\n")

	e.stop()
	e.down.Store(false)
	e.start()
	first, second := <-e.recorded, <-e.recorded
	// Two that were first seen in one second come in either order.
	if bytes.Compare(first.Id, second.Id) > 0 {
		first, second = second, first
	}
	assert.Equal(t, []any{uint32(64500), "10.0.0.0", "192.0.2.0/24", uint32(10), true, registrypb.Ending_ENDING_WITHDRAWN, uint64(7)},
		[]any{first.Asn, first.Address, first.Prefix, first.Rules, first.Standby, first.Ending, first.Verified})
	assert.Equal(t, []any{uint64(40), 1}, []any{first.Violations[0].Lost, len(first.Violations[0].Instances)})
	assert.Zero(t, second.Ended)
	saved(1)
}
