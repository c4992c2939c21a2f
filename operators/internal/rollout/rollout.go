// Package rollout decides which route server or SplitBox host may be stopped next. It needs no cluster.
package rollout

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"ixward/operators/api/v1alpha1"
)

// HandOver is how long agents may take to move a departed pair's prefixes to the other pairs.
const HandOver = 2 * time.Minute

// Pairs are an operator's servers, by number.
type Pairs []v1alpha1.PairStatus

// Resize adds the servers that are missing of the wanted number, and takes back any of those that was leaving.
func (p Pairs) Resize(wanted int32) Pairs {
	for number := range wanted {
		if int(number) == len(p) || p[number].Pair != number {
			p = slices.Insert(p, int(number), v1alpha1.PairStatus{Pair: number, State: v1alpha1.ServerDown})
		}
		p[number].Unlisted = false
	}
	return p
}

// Follow notes which pairs the directory has, and drops the unlisted servers whose hand-over is done.
func (p Pairs) Follow(directory []uint32, now time.Time) Pairs {
	for index := range p {
		pair := &p[index]
		was := pair.InDirectory
		if pair.InDirectory = slices.Contains(directory, uint32(pair.Pair)); pair.InDirectory {
			pair.HandOverUntil = nil
		} else if was {
			pair.HandOverUntil = new(metav1.NewTime(now.Add(HandOver)))
		}
	}
	return p.Expire(now)
}

// Expire ends the hand-overs whose time has passed, and drops the unlisted servers that have none to wait for.
func (p Pairs) Expire(now time.Time) Pairs {
	for index := range p {
		if until := p[index].HandOverUntil; until != nil && !now.Before(until.Time) {
			p[index].HandOverUntil = nil
		}
	}
	return slices.DeleteFunc(p, func(pair v1alpha1.PairStatus) bool { return pair.Unlisted && !departing(pair) })
}

// Next picks a server to stop, among those for which due holds. If all must wait, it says for what. It goes from the
// highest number down, as the other operator does, so that two updates at once disturb the same pair.
func (p Pairs) Next(due func(v1alpha1.PairStatus) bool) (next *v1alpha1.PairStatus, obstacle string) {
	for index, pair := range slices.Backward(p) {
		if !due(pair) {
			continue
		}
		if obstacle = p.obstacle(pair); obstacle == "" {
			return &p[index], ""
		}
	}
	return nil, obstacle
}

// obstacle lets a server stop only while every other pair is at least as well. So a bad image goes no further than
// the first pod, and servers that all lack their partner are still replaced in turn.
func (p Pairs) obstacle(pair v1alpha1.PairStatus) string {
	if pair.State == v1alpha1.ServerDown {
		return ""
	}
	serving := pair.State == v1alpha1.ServerServing
	for _, other := range p {
		switch {
		case other.Pair == pair.Pair:
		case departing(other):
			if serving {
				return fmt.Sprintf("pair %d waits until the agents have left pair %d", pair.Pair, other.Pair)
			}
		case !other.InDirectory:
		case other.State == v1alpha1.ServerDown:
			return fmt.Sprintf("pair %d waits until the server of pair %d is up", pair.Pair, other.Pair)
		case other.State == v1alpha1.ServerUnpaired && serving:
			return fmt.Sprintf("pair %d waits until pair %d is serving", pair.Pair, other.Pair)
		}
	}
	return ""
}

// departing means that some prefixes have, or are about to have, only one live pair.
func departing(pair v1alpha1.PairStatus) bool {
	return pair.HandOverUntil != nil || pair.Unlisted && pair.InDirectory
}
