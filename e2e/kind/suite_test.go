//go:build e2e

// Package kind installs ixward on a kind cluster as docs/install.md says, and then disturbs it. `make e2e` runs it.
package kind

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
)

// A suite is one exchange's story. Each step goes on from the one before.
type suite struct {
	*routers
	// What each registry held once the members had enrolled.
	records map[domain]records
	// How many packets have been sent that the filter must pass.
	wanted int
}

func TestExchange(t *testing.T) {
	startCluster(t)
	loadImages(t)
	startDesk(t)
	s := &suite{routers: startRouters(t), records: map[domain]records{}}
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"install both operators", installOperators},
		{"import the members", importMembers},
		{"enrol and install the agents", s.connectMembers},
		{"exchange routes", s.confirmAllWell},
		{"refuse a route", s.refuseRoute},
		{"kill the route servers", s.killRouteServers},
		{"add a pair", s.addPair},
		{"lose a pair", s.losePair},
		{"upgrade an agent", s.upgradeAgent},
		{"restart PostgreSQL", s.restartDatabases},
		{"upgrade", s.upgrade},
		{"roll back", s.rollBack},
		{"remove a pair", s.removePair},
		{"repair drift", s.repairDrift},
		{"do without the registries", s.stopRegistries},
		{"do without the databases", s.stopDatabases},
		{"restore a backup", s.restoreBackup},
		{"finish the hand-over", s.finishHandOver},
		{"withdraw a route", s.withdrawRoute},
		{"change an import policy", s.changeImportPolicy},
		{"place a filter", placeFilter},
		{"filter a flood", s.filterFlood},
		{"replace a filter", s.replaceFilter},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func installOperators(t *testing.T) {
	write(t, operatorsFile, exchange.prepare(t, 2)+partner.prepare(t, 1))
	write(t, pairsFile, "routeServer: {pairs: 1}\n")
	run(t, helm("default", "install", "ixward-crds", "charts/ixward-crds")...)
	for _, d := range domains {
		d.makeNamespace(t)
	}
	together(t, exchange.helm("install"), partner.helm("install"))
	for _, d := range domains {
		d.awaitHealth(t)
	}
}

func importMembers(t *testing.T) {
	listed := append(slices.Clone(members), latecomer)
	file := write(t, desk+"/members.json", export(listed...))
	for _, d := range domains {
		changes := func(flags ...string) int {
			output := insist(t, d.ixward(append([]string{"member", "import", file, "--output=json"}, flags...)...)...)
			return len(decode[struct{ Changes []any }](t, output).Changes)
		}
		if changes("--dry-run") == 0 || len(d.records(t).members) > 0 {
			t.Fatalf("at the %s, a dry run must show changes and make none", d)
		}
		changes()
		if imported := d.records(t).members; len(imported) != len(listed) {
			t.Fatalf("the %s has imported %s", d, imported)
		}
		if count := changes(); count > 0 {
			t.Fatalf("at the %s, a second import made %d changes", d, count)
		}
	}
}

func (s *suite) connectMembers(t *testing.T) {
	var installs [][]string
	for _, m := range members {
		m.authorise(t)
		m.enrol(t)
		m.prepare(t)
		installs = append(installs, m.helm("install"))
	}
	together(t, installs...)
	for _, d := range domains {
		s.records[d] = d.records(t)
	}
}

// confirmAllWell ends each disturbance: every check passes, new routes flow, none was withdrawn, and no record is lost.
func (s *suite) confirmAllWell(t *testing.T) {
	t.Helper()
	for _, d := range domains {
		d.awaitHealth(t)
	}
	s.exchangeNewRoutes(t)
	for _, m := range members {
		insist(t, m.check()...)
	}
	for d, before := range s.records {
		eventually(t, "the records of the "+string(d), func() error { return d.records(t).include(before) })
	}
}

// withdrawRoute proves that the routers' counters would have shown a withdrawal.
func (s *suite) withdrawRoute(t *testing.T) {
	gone := s.routes[0]
	s.routes = s.routes[1:]
	s.converge(t)
	for _, m := range members {
		want := "1"
		if m == gone.from || m == gone.denied {
			want = "0"
		}
		if count := s.withdrawals(t, m); count != want {
			t.Errorf("AS%d's router has received %s withdrawals, not %s", m.asn(), count, want)
		}
	}
}

// records are a registry's members and audit events, each as the JSON that the command line prints.
type records struct{ members, events []string }

func (d domain) records(t *testing.T) records {
	list := func(command ...string) (entries []string) {
		for _, entry := range decode[[]json.RawMessage](t, insist(t, d.ixward(append(command, "--output=json")...)...)) {
			entries = append(entries, string(entry))
		}
		return entries
	}
	return records{list("member", "list"), list("audit")}
}

// include fails unless the members are the same as before, and the audit log has only grown.
func (now records) include(before records) error {
	if !slices.Equal(now.members, before.members) {
		return fmt.Errorf("the members were\n%s\nand are\n%s", before.members, now.members)
	}
	added := len(now.events) - len(before.events)
	if len(before.events) == 0 || added < 0 || !slices.Equal(now.events[added:], before.events) {
		return fmt.Errorf("the audit log was\n%s\nand is\n%s", before.events, now.events)
	}
	return nil
}
