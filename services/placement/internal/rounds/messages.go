package rounds

import (
	"net/netip"
	"time"

	"ixward/services/placement/internal/plan"
)

// Slice names a member's protected prefix.
type Slice struct {
	// The member's position in the directory, which outlasts a change of key.
	Member uint32
	Prefix netip.Prefix
}

// Serial names a round's orders. A report gives that of the last orders that its sender obeyed.
type Serial uint64

// InstanceReport is all that an instance has. Each boot is a new instance, with a new ID.
type InstanceReport struct {
	ID     string
	Obeyed Serial
	// Its capacity, as in plan.Instance.
	Rules     int
	Bandwidth float64
	Draining  bool
	Holdings  []Holding
}

// Holding is a slice whose rules are installed.
type Holding struct {
	Slice Slice
	Rules int
	// The bytes a second that arrived for it lately.
	Rate    float64
	Expires time.Time
}

// AgentReport is all that a member wants filtered. A contract that it leaves out has ended.
type AgentReport struct {
	Member    uint32
	Obeyed    Serial
	Contracts []Contract
}

// Contract is one slice as its member sees it.
type Contract struct {
	Prefix netip.Prefix
	Rules  int
	// Bytes a second to keep free for it, however little arrives.
	Reserve float64
	Expires time.Time
	// Instances that failed an audit or attestation.
	Avoid []string
	// The roster that the member announces now.
	Steering []plan.Share
}

// Orders state all that should be, so newer orders replace older ones and a lost message needs no repair.
type Orders struct {
	Serial Serial
	// For each live instance, the slices that it may hold. It removes any other.
	Grants map[string][]Grant
	// For each member, one for each of its contracts.
	Assignments map[uint32][]Assignment
	// For each instance, how many of its slices cannot move, because their agents are silent or do not confirm.
	Pinned map[string]int
	Demand plan.Demand
	// Instances with more traffic than bandwidth.
	Overloaded []string
	// Instances that are to stop, and those of them that hold nothing and can.
	Draining, Drained []string
}

// Grant lets a member install a slice on an instance.
type Grant struct {
	Slice Slice
	// The most that an install may have. Rules that are already there stay.
	Rules   int
	Expires time.Time
}

// Assignment tells an agent what to do about a contract.
type Assignment struct {
	Prefix netip.Prefix
	// The instances that should have its rules, and how many rules they have room for.
	Install []string
	Rules   int
	// The roster to announce. With none, traffic takes the direct path.
	Steer []plan.Share
	// Why the contract is refused, or does not run as asked.
	Problem error
}
