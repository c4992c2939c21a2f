package controller

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"ixward/operators/api/v1alpha1"
)

// progress are the conditions that a reconciliation sets after Reconciled.
var progress = []string{v1alpha1.Registered, v1alpha1.Available, v1alpha1.Serving}

func setRegistered(server *v1alpha1.RouteServer, listed []uint32, obstacle string, unreachable error) {
	missing := wantedPairs(server, func(pair v1alpha1.PairStatus) bool { return !slices.Contains(listed, uint32(pair.Pair)) })
	staying := func(pair v1alpha1.PairStatus) bool { return pair.InDirectory }
	switch {
	case unreachable != nil:
		set(server, v1alpha1.Registered, false, "RegistryFailed", unreachable.Error())
	case len(missing) > 0:
		set(server, v1alpha1.Registered, false, "AwaitingDirectory",
			name(missing)+": the other operator has no server for it, or both have yet to sign a directory with it")
	case slices.ContainsFunc(server.Status.Pairs[server.Spec.Pairs:], staying):
		set(server, v1alpha1.Registered, false, "ScalingDown", cmp.Or(obstacle, "surplus pairs leave the directory one at a time"))
	default:
		set(server, v1alpha1.Registered, true, "Listed", "the directory lists each server's key and endpoint")
	}
}

func setAvailable(server *v1alpha1.RouteServer, obstacle string) {
	outdated := wantedPairs(server, func(pair v1alpha1.PairStatus) bool { return !pair.UpToDate })
	down := wantedPairs(server, func(pair v1alpha1.PairStatus) bool { return pair.State == v1alpha1.ServerDown })
	switch {
	case len(outdated) > 0:
		set(server, v1alpha1.Available, false, "RollingOut", cmp.Or(obstacle, name(outdated)+": the pod is being made or replaced"))
	case len(down) > 0:
		set(server, v1alpha1.Available, false, "PodNotReady", name(down)+": the pod is starting, or waits for a directory that lists its key")
	default:
		set(server, v1alpha1.Available, true, "Listening", "every pod is listening")
	}
}

func setServing(server *v1alpha1.RouteServer) {
	idle := wantedPairs(server, func(pair v1alpha1.PairStatus) bool { return pair.State != v1alpha1.ServerServing })
	switch len(idle) {
	case 0:
		set(server, v1alpha1.Serving, true, "AllPairs", "every server is paired, and has the members' routes")
	case int(server.Spec.Pairs):
		set(server, v1alpha1.Serving, false, "NoPair", "no server is paired and has the members' routes: agents keep what they hold as stale")
	default:
		set(server, v1alpha1.Serving, false, "Degraded", name(idle)+": the server is down, unpaired, or waits for the members' routes")
	}
}

func setRPKI(server *v1alpha1.RouteServer) {
	switch {
	case server.Spec.RPKI == nil:
		set(server, v1alpha1.RPKIConfigured, false, "NoRPKICache", "no RPKI cache is configured, so these servers accept RPKI-invalid routes")
	case slices.Contains(server.Spec.Filters.Disabled, "rpki"):
		set(server, v1alpha1.RPKIConfigured, false, "RPKIFilterDisabled", "the rpki filter is disabled, so these servers accept RPKI-invalid routes")
	default:
		set(server, v1alpha1.RPKIConfigured, true, "CachesConfigured", "the servers refuse RPKI-invalid routes while a cache gives them data")
	}
}

// wantedPairs are the numbers of the pairs in the spec for which a test holds.
func wantedPairs(server *v1alpha1.RouteServer, test func(v1alpha1.PairStatus) bool) (numbers []string) {
	for _, pair := range server.Status.Pairs[:server.Spec.Pairs] {
		if test(pair) {
			numbers = append(numbers, fmt.Sprint(pair.Pair))
		}
	}
	return numbers
}

func name(pairs []string) string {
	return "pair " + strings.Join(pairs, ", ")
}

// isSettled means that the operator waits for nothing of which Kubernetes would not tell it.
func isSettled(server *v1alpha1.RouteServer) bool {
	pending := func(kind string) bool { return !meta.IsStatusConditionTrue(server.Status.Conditions, kind) }
	return len(server.Status.Pairs) == int(server.Spec.Pairs) && !slices.ContainsFunc(progress, pending)
}
