//go:build e2e

package kind

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// routers are the members' BIRDs. Each is a container outside the cluster, on the nodes' network.
type routers struct {
	routes []route
	// How often each member's agent has been restarted.
	restarts map[member]int
	// Whose routes each member's import policy rejects.
	rejects map[member]member
	// Prefixes that may have any next hop.
	steered []string
}

type route struct {
	prefix       string
	from, denied member
	refused      bool
}

func (m member) router() string { return clusterName + "-" + m.name() }

func startRouters(t *testing.T) *routers {
	image, file := standIn(t, "bird:e2e", "bird", "birdc", "ip", "bash", "ethtool"), filepath.Join(t.TempDir(), "bird.tar")
	must(t, image.Write(file))
	run(t, engine(), "load", "--input", file)
	r := &routers{restarts: map[member]int{}, rejects: map[member]member{}}
	for _, m := range members {
		run(t, engine(), "run", "--detach", "--name", m.router(), "--label", clusterName, "--network=kind",
			"--cap-add=NET_ADMIN", "--cap-add=NET_RAW", "--sysctl=net.ipv4.ip_forward=1", "--volume", absolute(t, desk)+":/desk:ro",
			image.Reference, "-f", "-s", "/bird.ctl", "-c", r.configure(t, m))
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("── %s\n%s", m.router(), m.routerLog(t))
			}
		})
		inContainer(t, m.router(), "ip", "address", "add", m.address()+"/24", "dev", "eth0")
	}
	return r
}

func (r *routers) configure(t *testing.T, m member) (file string) {
	var own strings.Builder
	for _, route := range r.routes {
		if route.from == m {
			fmt.Fprintf(&own, "  route %s unreachable { bgp_community.add((0, %d)); };\n", route.prefix, route.denied.asn())
		}
	}
	return write(t, m.file("bird.conf"), fmt.Sprintf(`router id %s;
log "/dev/stdout" all;
protocol device {}
protocol static {
  ipv4;
%s}
%s
ipv4 table learned;
protocol pipe witness { table master4; peer table learned; import none; export where source = RTS_BGP && net !~ CHURN; }
protocol bgp agent {
  local as %d;
  neighbor %s as %d;
  passive;
  debug { states };
  ipv4 { import all; export where source = RTS_STATIC; next hop self; };
}
`, m.address(), &own, m.churnConfig(), m.asn(), m.agentAddress(), routeServerASN))
}

func (m member) birdc(t *testing.T, command string) string {
	return insist(t, engine(), "exec", m.router(), "birdc", "-s", "/bird.ctl", command)
}

func (m member) routerLog(t *testing.T) string { return insist(t, engine(), "logs", m.router()) }

// exchangeNewRoutes has each router announce one more prefix, which one of the other two is denied. It waits until
// each holds exactly what it is due, and fails if any has ever lost a route, or a session but by its agent's restart.
func (r *routers) exchangeNewRoutes(t *testing.T) {
	t.Helper()
	round := len(r.routes) / len(members)
	for index, m := range members {
		denied := members[(index+1+round%2)%len(members)]
		r.routes = append(r.routes, route{prefix: fmt.Sprintf("198.18.%d.0/24", m.block()+round), from: m, denied: denied})
	}
	r.converge(t)
	for _, m := range members {
		if count := r.withdrawals(t, m); count != "0" {
			t.Fatalf("AS%d's router has received %s withdrawals", m.asn(), count)
		}
	}
}

var learned = regexp.MustCompile(`(?m)^(\S+) .*\[AS(\d+).\]\n\tvia (\S+)`)

func (r *routers) converge(t *testing.T) {
	t.Helper()
	for _, m := range members {
		r.configure(t, m)
		// birdc succeeds even where the command did not.
		if answer := m.birdc(t, "configure"); !strings.Contains(answer, "Reconfigur") {
			t.Fatalf("BIRD refused its configuration: %s", answer)
		}
	}
	for _, m := range members {
		var due []string
		for _, route := range r.routes {
			if m != route.from && m != route.denied && !route.refused && r.rejects[m] != route.from {
				due = append(due, r.describe(route.prefix, fmt.Sprint(route.from.asn()), route.from.address()))
			}
		}
		slices.Sort(due)
		eventually(t, m.name()+" to hold its routes", func() error {
			var held []string
			table := m.birdc(t, "show route table master4 protocol agent where net !~ CHURN")
			for _, match := range learned.FindAllStringSubmatch(table, -1) {
				held = append(held, r.describe(match[1], match[2], match[3]))
			}
			if slices.Sort(held); !slices.Equal(held, due) || strings.Count(table, "[agent") != len(due) {
				return fmt.Errorf("it is due\n%sand holds\n%s", strings.Join(due, ""), table)
			}
			return nil
		})
	}
}

func (r *routers) describe(prefix, origin, nextHop string) string {
	if slices.Contains(r.steered, prefix) {
		return fmt.Sprintln(prefix, origin)
	}
	return fmt.Sprintln(prefix, origin, nextHop)
}

// The last column counts the routes that went.
var withdrawn = regexp.MustCompile(`(?m)Export withdraws:.* (\d+)$`)

// withdrawals is BIRD's own count of the learned routes that left its table, for any reason. It is a pipe's, because
// that outlasts a session.
func (r *routers) withdrawals(t *testing.T, m member) string {
	t.Helper()
	if sessions := strings.Count(m.routerLog(t), "agent: State changed to up"); sessions != 1+r.restarts[m] {
		t.Fatalf("AS%d's router has had %d sessions", m.asn(), sessions)
	}
	return m.pipeCount(t, "witness", withdrawn)
}

func (m member) pipeCount(t *testing.T, name string, line *regexp.Regexp) string {
	t.Helper()
	pipe := m.birdc(t, "show protocols all "+name)
	count := line.FindStringSubmatch(pipe)
	if count == nil {
		t.Fatalf("BIRD shows no count:\n%s", pipe)
	}
	return count[1]
}
