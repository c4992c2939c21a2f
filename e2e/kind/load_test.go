//go:build e2e

package kind

// The load that all four services carry during the drill.

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"
)

// A flow is one service's share of it.
type flow struct {
	name string
	// push sends a little more.
	push func(*testing.T)
	// count gives how much has arrived that should, and how much that must not.
	count func(*testing.T) (right, wrong int)
}

type flows []flow

func (s *suite) flows() flows {
	const packets = 50
	turn := 0
	return flows{{
		"routes",
		func(t *testing.T) {
			members[turn%len(members)].birdc(t, []string{"enable churn", "disable churn"}[turn%2])
			turn++
		},
		func(t *testing.T) (int, int) { return churned(t, "allowed"), churned(t, "denied") },
	}, {
		"filtered packets",
		func(t *testing.T) {
			// With no instance the route is direct, and nothing has a verdict.
			if hop := neighbour.findNextHop(t, protected); hop == firstSlot || hop == secondSlot {
				inContainer(t, neighbour.router(), "ip", "route", "replace", protected, "via", hop)
				send(t, inside(neighbour.router()), target, packets, floodPort, wantedPort)
			}
		},
		func(t *testing.T) (int, int) {
			counts := arrivals(t, inside(worker))
			return counts[1], counts[0]
		},
	}, {
		"SplitBox's packets",
		func(t *testing.T) {
			send(t, inside(sender.router()), guardedNetwork+".2", packets, blockedPort, allowedPort)
		},
		func(t *testing.T) (int, int) {
			counts := arrivals(t, s.server)
			return counts[0], counts[1]
		},
	}, {
		"the link's packets",
		func(t *testing.T) { send(t, s.sites[near], far.site()+".2", packets, linkedPort) },
		func(t *testing.T) (int, int) {
			// The guard counts what would have left in clear.
			return arrivals(t, s.sites[far])[0], counters(t, inside(near.node()), "inet", "surelink-guard")[0]
		},
	}}
}

// keepUp pushes each flow about once a second.
func (all flows) keepUp(t *testing.T) (stop func()) {
	var running sync.WaitGroup
	stopped := make(chan struct{})
	for _, f := range all {
		running.Go(func() {
			t.Run("keep up "+f.name, func(t *testing.T) {
				for {
					select {
					case <-stopped:
						return
					case <-time.After(time.Second):
						f.push(t)
					}
				}
			})
		})
	}
	return func() {
		close(stopped)
		running.Wait()
	}
}

// confirm waits until more of each flow has arrived, and fails if anything ever did that must not.
func (all flows) confirm(t *testing.T) {
	t.Helper()
	var totals []string
	for _, f := range all {
		before, _ := f.count(t)
		eventually(t, "more of "+f.name, func() error {
			right, wrong := f.count(t)
			if wrong > 0 {
				t.Fatalf("%d of %s went where they must not", wrong, f.name)
			}
			if right == before {
				return fmt.Errorf("%d have arrived", right)
			}
			totals = append(totals, fmt.Sprint(f.name, ": ", right))
			return nil
		})
	}
	t.Log(strings.Join(totals, ", "))
}
