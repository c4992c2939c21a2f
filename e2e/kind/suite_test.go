//go:build e2e

// Package kind installs ixward on a kind cluster as docs/install.md says, and then disturbs it. `make e2e` runs it.
package kind

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
)

// A suite is one exchange's story. Each step goes on from the one before.
type suite struct {
	*routers
	// What each registry held once the members had enrolled.
	records map[domain]records
	// How many packets have been sent that the filter must pass.
	wanted int
	// The host behind SplitBox, and those at the ends of the link.
	server host
	sites  map[member]host
	// What the drill has read from the operators' metrics.
	scraped string
}

// The parts of the story. Each needs only the set-up.
const setUp, routing, filtering, splitting, linking = "", "routes", "filter", "splitbox", "surelink"

// The drill is a story of its own.
const drilling = "drill"

var only = flag.String("only", "routes,filter,splitbox,surelink", "the `parts` to run after the set-up, or "+drilling)

type step struct {
	part, name string
	run        func(*testing.T)
}

func TestExchange(t *testing.T) {
	parts := strings.Split(*only, ",")
	for _, part := range parts {
		if *only != drilling && !slices.Contains([]string{setUp, routing, filtering, splitting, linking}, part) {
			t.Fatalf("-only takes some of %s, or %s alone, and not %q", flag.Lookup("only").DefValue, drilling, *only)
		}
	}
	// The cluster's start and the install are mostly waiting, so the images are made and loaded meanwhile.
	packed := packImages(t)
	startCluster(t)
	first, later := packed(t)
	loaded := meanwhile(func() error { return load(first...) })
	s := &suite{routers: startRouters(t), records: map[domain]records{}}
	must(t, loaded())
	startDesk(t)
	loaded = meanwhile(func() error { return load(later...) })

	// The steps of one row run side by side.
	for _, row := range [][]step{
		{{drilling, "keep the logs", keepLogs}},
		{{setUp, "install both operators", installOperators}},
		{{setUp, "import the members", importMembers}},
		{{setUp, "enrol and install the agents", s.connectMembers}},
		{{setUp, "exchange routes", s.confirmAllWell}, {setUp, "load the other images", func(t *testing.T) { must(t, loaded()) }}},
		{{routing, "refuse a route", s.refuseRoute}},
		{{routing, "kill the route servers", s.killRouteServers}},
		{{routing, "add a pair", s.addPair}},
		{{routing, "lose a pair", s.losePair}},
		{{routing, "upgrade an agent", s.upgradeAgent}},
		{{routing, "restart PostgreSQL", s.restartDatabases}},
		{{routing, "upgrade", s.upgrade}},
		{{routing, "roll back", s.rollBack}},
		{{routing, "remove a pair", s.removePair}},
		{{routing, "repair drift", s.repairDrift}},
		{{routing, "do without the registries", s.stopRegistries}},
		{{routing, "do without the databases", s.stopDatabases}},
		{{routing, "restore a backup", s.restoreBackup}},
		{{routing, "finish the hand-over", s.finishHandOver}},
		{{routing, "withdraw a route", s.withdrawRoute}},
		{{routing, "change an import policy", s.changeImportPolicy}},
		{{filtering, "place a filter", placeFilter}, {splitting, "run SplitBox", s.runSplitBox}, {linking, "link two members", s.linkMembers}},
		// Alone, because an audit has deadlines.
		{{filtering, "filter a flood", s.filterFlood}},
		{{filtering, "replace a filter", s.replaceFilter}},
		{{linking, "uninstall a member", uninstallLinked}},
		{{drilling, "place a filter", placeFilter}, {drilling, "start SplitBox", s.startSplitBox}, {drilling, "start a link", s.startLink}},
		{{drilling, "start the filter", s.startPatientFilter}},
		{{drilling, "disturb all at once", s.drill}},
	} {
		var running sync.WaitGroup
		for _, step := range row {
			if step.part == setUp || slices.Contains(parts, step.part) {
				running.Go(func() { t.Run(step.name, step.run) })
			}
		}
		if running.Wait(); t.Failed() {
			return
		}
	}
}

func installOperators(t *testing.T) {
	write(t, operatorsFile, exchange.prepare(t, 2)+partner.prepare(t, 1))
	write(t, pairsFile, "routeServer: {pairs: 1}\n")
	defined := meanwhile(func() error { return all(helm("default", "install", "ixward-crds", "charts/ixward-crds")) })
	for _, d := range domains {
		d.makeNamespace(t)
	}
	must(t, defined())
	together(t, exchange.helm("install"), partner.helm("install"))
	awaitHealth(t)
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
	awaitHealth(t)
	s.exchangeNewRoutes(t)
	insistOnAll(t, members[0].check(), members[1].check(), members[2].check())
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
