package rounds

import (
	"maps"
	"slices"
	"time"
)

// advance takes the steps of a move that are safe now.
func (r *Rounds) advance(now time.Time, c *contract) {
	ready := func(id string) bool { return r.ready(c, id) }
	for _, share := range c.target.Shares {
		if c.copies[share.Instance] == nil {
			c.copies[share.Instance] = &replica{granted: r.serial, since: now}
		}
		if replica := c.copies[share.Instance]; replica.rules != c.target.Rules {
			replica.rules, replica.most, replica.resized = c.target.Rules, max(replica.most, replica.rules), r.serial
		}
	}

	// Some of the new copies are better than none, but otherwise they would be sent more than was planned for them.
	installed := only(c.target.Shares, ready)
	if !c.merging && len(installed) > 0 && (len(installed) == len(c.target.Shares) || len(c.steer) == 0) {
		c.steer, c.ran = installed, new(c.target.Rules)
	}
	if c.told && !c.ended && (c.ordered == 0 || !slices.Equal(c.steer, c.sent)) {
		c.ordered, c.sent = r.serial, c.steer
	}

	for id, replica := range c.copies {
		if ready(id) || !names(c.target.Shares, id) {
			replica.since = now
		}
		if r.instances[id].obeyed >= replica.resized {
			replica.most = replica.rules
		}
		if names(c.steer, id) {
			replica.steered = r.serial
		}
		// Orders that steer to it may yet be obeyed, until the agent confirms later ones.
		if c.heeded(now) && (replica.steered != 0 && c.member.obeyed <= replica.steered || names(c.asked.Steering, id) && r.holds(c, id)) {
			replica.used = now
		}
	}
}

// retire ends the grants that have lingered long enough.
func (c *contract) retire(now time.Time) {
	maps.DeleteFunc(c.copies, func(id string, replica *replica) bool {
		return !names(c.target.Shares, id) && now.Sub(replica.used) > Linger
	})
}
