//go:build e2e

package kind

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Server A gets SIGKILL, and then server B's pod is deleted.
func (s *suite) killRouteServers(t *testing.T) {
	exchange.kill(t, routeServerPod)
	// Not the exit code, which a busy kubelet may not keep.
	insist(t, exchange.kubectl("wait", "pod", routeServerPod, "--for=jsonpath={.status.containerStatuses[0].restartCount}=1")...)
	s.confirmAllWell(t)

	run(t, partner.kubectl("delete", "pod", routeServerPod)...)
	s.confirmAllWell(t)
}

func (s *suite) restartDatabases(t *testing.T) {
	replacing(t, []string{"postgresql"}, func() {
		together(t, inBoth(func(d domain) []string { return d.kubectl("delete", "pod", databasePod) })...)
	})
	s.confirmAllWell(t)
}

var upgraded = []string{"envoy", "registry", "operator", "route-server"}

func (s *suite) upgrade(t *testing.T) {
	publishNextTag(t, "registry", "route-server", "operator")
	tag := "--set-string=image.tag=" + nextTag
	replacing(t, upgraded, func() {
		together(t, inBoth(func(d domain) []string { return d.helm("upgrade", tag, "--set=envoy.workers=1") })...)
	})
	awaitRouteServerTag(t, nextTag)
	s.confirmAllWell(t)
}

func (s *suite) rollBack(t *testing.T) {
	replacing(t, upgraded, func() {
		together(t, inBoth(func(d domain) []string { return helm(string(d), "rollback", "ixward") })...)
	})
	awaitRouteServerTag(t, firstTag)
	s.confirmAllWell(t)
}

func awaitRouteServerTag(t *testing.T, tag string) {
	for _, d := range domains {
		insist(t, d.kubectl("wait", "pod", routeServerPod, secondPod,
			"--for=jsonpath={.spec.containers[0].image}=localhost/ixward-route-server:"+tag)...)
	}
}

func (s *suite) repairDrift(t *testing.T) {
	const name = "ixward-route-server"
	run(t, exchange.kubectl("delete", "--wait=false", "service,poddisruptionbudget,configmap", name)...)
	run(t, exchange.kubectl("scale", "statefulset", name, "--replicas=0")...)
	insist(t, exchange.kubectl("get", "service,poddisruptionbudget,configmap", name)...)
	insist(t, exchange.kubectl("wait", "statefulset", name, "--for=jsonpath={.spec.replicas}=1")...)
	s.confirmAllWell(t)
}

func (s *suite) stopRegistries(t *testing.T) {
	s.without(t, "deployment", "registry", "running", func() {
		// It has only its own copy of the directory to start from.
		run(t, exchange.kubectl("delete", "pod", routeServerPod)...)
	})
}

func (s *suite) stopDatabases(t *testing.T) {
	s.without(t, "statefulset", "postgresql", "PostgreSQL", func() {})
}

// without scales a component to zero in both domains. Routes must flow meanwhile, and `ixward check` must fail,
// with a hint that has a given word.
func (s *suite) without(t *testing.T, kind, component, hint string, meanwhile func()) {
	workload, replicas := kind+"/ixward-"+component, map[domain]string{}
	replacing(t, []string{component}, func() {
		for _, d := range domains {
			replicas[d] = insist(t, d.kubectl("get", workload, "--output=jsonpath={.spec.replicas}")...)
			insist(t, d.kubectl("scale", workload, "--replicas=0")...)
		}
	})
	meanwhile()
	s.exchangeNewRoutes(t)
	awaitHint(t, hint)
	for _, d := range domains {
		insist(t, d.kubectl("scale", workload, "--replicas", replicas[d])...)
	}
	s.confirmAllWell(t)
}

func awaitHint(t *testing.T, word string) {
	type check struct{ Result, Hint string }
	helps := func(c check) bool { return c.Result == "failed" && strings.Contains(c.Hint, word) }
	eventually(t, "`ixward check` to fail with the hint "+word, func() error {
		output, err := try("", exchange.ixward("check", "--output=json")...)
		if err == nil || output == "" || !slices.ContainsFunc(decode[struct{ Checks []check }](t, output).Checks, helps) {
			return errors.Join(err, errors.New(output))
		}
		return nil
	})
}

// The exchange loses its whole namespace, and comes back from its root key and a backup that is out of date.
func (s *suite) restoreBackup(t *testing.T) {
	database := func(command ...string) []string {
		return append(exchange.kubectl("exec", "--stdin", databasePod, "--"), command...)
	}
	s.records[exchange] = exchange.records(t)
	backup, err := try("", database("pg_dump", "-U", "ixward", "-Fc", "ixward")...)
	must(t, err)

	witness := members[0]
	awaitVersionAbove := func(old uint64) (version uint64) {
		eventually(t, fmt.Sprint("a directory newer than version ", old), func() error {
			if version = witness.directoryVersion(t); version <= old {
				return fmt.Errorf("the agent has version %d", version)
			}
			return nil
		})
		return version
	}
	backedUp := witness.directoryVersion(t)
	latecomer.enrol(t)
	last := awaitVersionAbove(backedUp)
	s.records[partner] = partner.records(t)

	run(t, "helm", "uninstall", "ixward", "--namespace", string(exchange))
	// With no route server behind them, its Envoys have no reason to work on for half a minute.
	eventually(t, "the route servers to go", func() error { return expect("their list", strings.Join(exchange.pods(t, "route-server"), " "), "") })
	insist(t, exchange.kubectl("delete", "pods", selector("envoy"), "--grace-period=1")...)
	run(t, "kubectl", "delete", "namespace", string(exchange))
	exchange.makeNamespace(t)
	run(t, exchange.helm("install", "--set=registry.replicas=0")...)
	_, err = try(backup, database("pg_restore", "-U", "ixward", "-d", "ixward", "--single-transaction")...)
	must(t, err)
	run(t, exchange.helm("upgrade")...)

	// The new route server has a new key, which only a new directory can list.
	t.Logf("backed up at version %d, lost at %d, resumed at %d", backedUp, last, awaitVersionAbove(last))
	for _, d := range domains {
		eventually(t, "the port that enrolled after the backup to be disputed, and stay listed", func() error {
			record := d.records(t).members[len(members)]
			if !strings.Contains(record, "partner only") || (d == partner && !strings.Contains(record, `"listed"`)) {
				return fmt.Errorf("the %s has %s", d, record)
			}
			s.records[d].members[len(members)] = record
			return nil
		})
	}
	s.confirmAllWell(t)
}
