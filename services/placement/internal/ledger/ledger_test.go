package ledger_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/placement/internal/ledger"
)

type ports = map[uint32][]*pb.ContractRecord

const (
	removed = 9
	stopped = "10.9.0.0/16"
)

func observe(l *ledger.Ledger, second int64, reported ports) {
	l.Observe(time.Unix(second, 0), ledger.Sight{
		Reported: reported,
		Removed:  func(position uint32) bool { return position == removed && second > 10 },
		Stopped:  func(record *pb.ContractRecord) bool { return record.Prefix == stopped },
	})
}

func one(position uint32, id string, violations ...uint64) []*pb.ContractRecord {
	record := &pb.ContractRecord{Position: position, Id: []byte(id), Prefix: "10.0.0.0/16", Expires: 1000}
	for _, number := range violations {
		record.Violated, record.Violations = number, append(record.Violations, &pb.ContractViolation{Number: number})
	}
	return []*pb.ContractRecord{record}
}

func numbers(record *pb.ContractRecord) (list []uint64) {
	for _, violation := range record.Violations {
		list = append(list, violation.Number)
	}
	return list
}

func TestOnlyChangesAreSentAndEachViolationOnce(t *testing.T) {
	l := ledger.New(nil)
	observe(l, 1, ports{1: one(1, "a", 1, 2)})
	sent := l.Unsent()
	observe(l, 2, ports{1: one(1, "a", 1, 2, 3)})
	l.Confirm(sent)
	require.Len(t, l.Unsent(), 1, "a change during a call was taken as sent")
	assert.Equal(t, []uint64{3}, numbers(l.Unsent()[0]))
	assert.Equal(t, []uint64{1, 2}, numbers(sent[0]))
	l.Confirm(l.Unsent())

	revision := l.Revision()
	observe(l, 3, ports{1: one(1, "a", 1, 2, 3)})
	observe(l, 4, ports{1: one(1, "a", 1)})
	assert.Empty(t, l.Unsent())
	assert.Equal(t, revision, l.Revision())
	assert.Equal(t, 3, l.Violations)

	observe(l, 5, ports{1: nil})
	ended := l.Unsent()[0]
	assert.Equal(t, []uint64{1, 5, 3}, []uint64{ended.Started, ended.Ended, ended.Violated})
	l.Confirm(l.Unsent())
	assert.Empty(t, l.All())
}

func TestEndingsAreNamedAfterARestartToo(t *testing.T) {
	l, held := ledger.New(nil), one(4, "a")
	held[0].Prefix = stopped
	observe(l, 10, ports{1: one(1, "a"), 2: one(2, "a"), 3: one(3, "a"), 4: held, removed: one(removed, "a")})
	l.Confirm(l.Unsent())
	l = ledger.New(l.All())
	// A clock that went back must not make the news look old.
	revision := l.Revision()
	observe(l, 5, ports{2: nil})
	assert.Greater(t, l.Revision(), revision)
	observe(l, 20, ports{2: nil, 3: one(3, "b"), 4: nil})
	observe(l, 2000, nil)
	var got []string
	for _, record := range l.Unsent() {
		got = append(got, fmt.Sprintf("%d%s %d %s", record.Position, record.Id, record.Ended, record.Ending))
	}
	assert.ElementsMatch(t, []string{
		"1a 1000 ENDING_EXPIRED", "2a 10 ENDING_WITHDRAWN", "3a 20 ENDING_WITHDRAWN", "3b 1000 ENDING_EXPIRED", "4a 20 ENDING_STOPPED", "9a 20 ENDING_PORT_REMOVED",
	}, got)
}

func TestOnePortsFloodCostsNoOtherARecord(t *testing.T) {
	l := ledger.New(nil)
	observe(l, 1, ports{2: one(2, "0", 1)})
	for second := range int64(3 * ledger.MaxBacklog) {
		observe(l, 2+second, ports{1: one(1, fmt.Sprint(second), 1, 2), 2: nil})
	}
	contracts, violations := map[uint32]int{}, map[uint32]int{}
	for _, record := range l.Unsent() {
		contracts[record.Position]++
		violations[record.Position] += len(record.Violations)
	}
	assert.Equal(t, map[uint32]int{1: ledger.MaxBacklog + 1, 2: 1}, contracts)
	assert.Equal(t, map[uint32]int{1: ledger.MaxBacklog, 2: 1}, violations)
	assert.Equal(t, 2*ledger.MaxBacklog-1+5*ledger.MaxBacklog, l.Dropped)
}

func TestTheLimitOnRefusedContractsEndsNoneThatIsOnRecord(t *testing.T) {
	contracts := func(count int, problem string) (records []*pb.ContractRecord) {
		for id := range count {
			records = append(records, one(1, fmt.Sprint(id))...)
			records[id].Problem = problem
		}
		return records
	}
	l := ledger.New(nil)
	observe(l, 1, ports{1: contracts(100, "")})
	observe(l, 2, ports{1: contracts(200, "the fleet is full")})
	require.Len(t, l.All(), 100)
	for _, record := range l.All() {
		require.Zero(t, record.Ended)
	}

	l = ledger.New(nil)
	for second := range int64(3) {
		observe(l, second, ports{1: contracts(200, "the fleet is full")})
	}
	assert.Len(t, l.All(), ledger.MaxRefused)
}
