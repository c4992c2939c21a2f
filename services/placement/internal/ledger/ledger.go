// Package ledger turns what each round sees into records for the registry, and holds them until the registry has them.
// Nothing here does I/O or reads a clock.
package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/registry/v1"
)

const (
	// MaxBacklog bounds the ended contracts, and the violations, that wait for the registry. Each port has its own.
	MaxBacklog = 256
	// MaxRefused is how many refused contracts a port may have on record before no new one is added. Its quota bounds
	// the others.
	MaxRefused = 64
	// An agent ends a contract by its own clock. This close to the expiry, in seconds, that is no withdrawal.
	expirySlack = 2
)

// Ledger is not safe for concurrent use. The records that it hands out never change.
type Ledger struct {
	// Dropped counts what a backlog had no room for.
	Dropped int
	// Violations counts those that agents have reported, each once.
	Violations int

	ports    map[uint32]port
	revision uint64
}

// port has one port's entries, so that no choice of ID reaches another's.
type port map[name]*entry

type name struct{ id, prefix string }

func nameOf(record *pb.ContractRecord) name { return name{string(record.Id), record.Prefix} }

type entry struct {
	// With the violations that the registry has not confirmed.
	record    *pb.ContractRecord
	confirmed bool
}

// Sight is what one round knows.
type Sight struct {
	// All contracts of each port whose agent has reported, oldest first, with the latest violations but no start, end or
	// revision. The ledger takes them over.
	Reported map[uint32][]*pb.ContractRecord
	// Whether a port has left the directory, and whether staff have stopped a contract.
	Removed func(position uint32) bool
	Stopped func(*pb.ContractRecord) bool
}

// New starts from what All gave, and takes none of it as confirmed.
func New(stored []*pb.ContractRecord) *Ledger {
	l := &Ledger{ports: map[uint32]port{}}
	for _, record := range stored {
		l.port(record.Position)[nameOf(record)] = &entry{record: record}
		l.revision = max(l.revision, record.Revision)
	}
	return l
}

func (l *Ledger) port(position uint32) port {
	if l.ports[position] == nil {
		l.ports[position] = port{}
	}
	return l.ports[position]
}

// Revision grows with every change.
func (l *Ledger) Revision() uint64 { return l.revision }

// put gives the time as a revision, so that one from after the loss of the ledger is still the newer.
func (l *Ledger) put(now time.Time, record *pb.ContractRecord) {
	l.revision = max(l.revision+1, uint64(now.UnixNano()))
	record.Revision = l.revision
	l.port(record.Position)[nameOf(record)] = &entry{record: record}
}

// Observe notes what has changed.
func (l *Ledger) Observe(now time.Time, sight Sight) {
	present := map[*entry]bool{}
	for position, records := range sight.Reported {
		if len(records) == 0 || sight.Removed(position) {
			continue
		}
		p, room := l.port(position), MaxBacklog
		for _, each := range p {
			room -= len(each.record.Violations)
		}
		for _, record := range p.admit(records) {
			room -= l.update(now, p[nameOf(record)], record, room)
			present[p[nameOf(record)]] = true
		}
	}
	for _, p := range l.ports {
		for _, each := range p {
			if each.record.Ended == 0 && !present[each] {
				l.endIfOver(now, each.record, sight)
			}
		}
		l.trim(p)
	}
}

// admit leaves out the newest refused contracts, but none that is on record, which would then count as withdrawn.
func (p port) admit(records []*pb.ContractRecord) []*pb.ContractRecord {
	isRefused := func(record *pb.ContractRecord) bool { return len(record.Instances) == 0 && record.Problem != "" }
	refused := 0
	for _, record := range records {
		if isRefused(record) && p[nameOf(record)] != nil {
			refused++
		}
	}
	return slices.DeleteFunc(records, func(record *pb.ContractRecord) bool {
		if !isRefused(record) || p[nameOf(record)] != nil {
			return false
		}
		refused++
		return refused > MaxRefused
	})
}

// update adds at most room violations, and says how many.
func (l *Ledger) update(now time.Time, known *entry, record *pb.ContractRecord, room int) int {
	before := &pb.ContractRecord{Started: uint64(now.Unix())}
	if known != nil {
		before = known.record
	}
	var added []*pb.ContractViolation
	last := before.Violated
	for _, violation := range record.Violations {
		if violation.Number > last && violation.Number <= record.Violated {
			added, last = append(added, violation), violation.Number
		}
	}
	l.Violations += len(added)
	if over := len(added) - max(room, 0); over > 0 {
		added, l.Dropped = added[:len(added)-over], l.Dropped+over
	}
	record.Started, record.Revision, record.Violations = before.Started, before.Revision, slices.Concat(before.Violations, added)
	record.Verified, record.Violated = max(record.Verified, before.Verified), max(record.Violated, before.Violated)
	record.Unverified, record.Simulated = max(record.Unverified, before.Unverified), record.Simulated || before.Simulated
	if !proto.Equal(record, before) {
		l.put(now, record)
	}
	return len(added)
}

// endIfOver leaves a contract alone whose agent has not been heard, as after a restart.
func (l *Ledger) endIfOver(now time.Time, record *pb.ContractRecord, sight Sight) {
	_, heard := sight.Reported[record.Position]
	seconds, ending := uint64(now.Unix()), pb.Ending_ENDING_WITHDRAWN
	switch {
	case sight.Removed(record.Position):
		ending = pb.Ending_ENDING_PORT_REMOVED
	case !heard && record.Expires > seconds:
		return
	case sight.Stopped(record):
		ending = pb.Ending_ENDING_STOPPED
	case record.Expires <= seconds+expirySlack:
		ending = pb.Ending_ENDING_EXPIRED
	}
	ended := proto.CloneOf(record)
	ended.Ended, ended.Ending = max(record.Started, min(seconds, record.Expires)), ending
	l.put(now, ended)
}

// trim drops the newest ended contracts past the backlog's limit, since the registry may have the older ones as live.
func (l *Ledger) trim(p port) {
	if len(p) <= MaxBacklog {
		return
	}
	ended := slices.DeleteFunc(slices.Collect(maps.Values(p)), func(e *entry) bool { return e.record.Ended == 0 })
	slices.SortFunc(ended, func(a, b *entry) int { return byAge(a.record, b.record) })
	for _, each := range ended[min(MaxBacklog, len(ended)):] {
		delete(p, nameOf(each.record))
		l.Dropped++
	}
}

func byAge(a, b *pb.ContractRecord) int {
	return cmp.Or(cmp.Compare(a.Started, b.Started), cmp.Compare(a.Revision, b.Revision))
}

// All is the contracts that last, and the ended ones that the registry lacks.
func (l *Ledger) All() []*pb.ContractRecord { return l.collect(true) }

// Unsent is what the registry lacks, oldest first.
func (l *Ledger) Unsent() []*pb.ContractRecord {
	return slices.SortedFunc(slices.Values(l.collect(false)), byAge)
}

func (l *Ledger) collect(confirmedToo bool) (records []*pb.ContractRecord) {
	for _, p := range l.ports {
		for _, each := range p {
			if confirmedToo || !each.confirmed {
				records = append(records, each.record)
			}
		}
	}
	return records
}

// Confirm says that the registry has some records from Unsent. What has changed since is still unsent.
func (l *Ledger) Confirm(sent []*pb.ContractRecord) {
	for _, record := range sent {
		p := l.ports[record.Position]
		each := p[nameOf(record)]
		if each == nil {
			continue
		}
		if each.confirmed = each.record.Revision == record.Revision; each.confirmed && record.Ended != 0 {
			delete(p, nameOf(record))
			l.revision++
		} else if len(record.Violations) > 0 {
			each.record = proto.CloneOf(each.record)
			each.record.Violations = slices.DeleteFunc(each.record.Violations, func(v *pb.ContractViolation) bool { return v.Number <= record.Violated })
		}
	}
}
