//go:build e2e

package kind

import (
	"fmt"
	"strings"
	"testing"
)

// authorise has both operators import a member's own block and any further prefixes, as bgpq4 prints them.
func (m member) authorise(t *testing.T, further ...string) {
	ranges := []string{fmt.Sprintf(`{"prefix": "198.18.%d.0/18", "exact": false, "less-equal": 24}`, m.block())}
	for _, prefix := range further {
		ranges = append(ranges, fmt.Sprintf(`{"prefix": %q, "exact": true}`, prefix))
	}
	file := write(t, m.file("irr.json"), `{"NN": [`+strings.Join(ranges, ",")+"]}\n")
	for _, d := range domains {
		insist(t, d.ixward("member", "prefixes", "import-irr", fmt.Sprint("AS", m.asn()), file)...)
	}
}

// A route outside the announcer's prefixes reaches nobody, its agent says why, and it flows once it is authorised.
func (s *suite) refuseRoute(t *testing.T) {
	const prefix = "198.19.0.0/24"
	announcer, index := members[0], len(s.routes)
	s.routes = append(s.routes, route{prefix: prefix, from: announcer, denied: members[1], refused: true})
	s.exchangeNewRoutes(t)
	eventually(t, "the announcer to learn why", func() error {
		if output := insist(t, announcer.ixward("routes", "--announced", "--output=json")...); !strings.Contains(output, "irr-prefix") {
			return fmt.Errorf("it shows %s", output)
		}
		return nil
	})
	s.converge(t)

	announcer.authorise(t, prefix)
	s.routes[index].refused = false
	s.confirmAllWell(t)
}

// The router's session ends and begins again, and no router loses a route meanwhile.
func (s *suite) upgradeAgent(t *testing.T) {
	m := members[0]
	publishNextTag(t, "agent", "surelink", "operator")
	configure(t, m, "tag", "image: {tag: "+nextTag+"}")
	insist(t, kubectl(m.name(), "wait", "pod", agentPod, "--for=jsonpath={.spec.containers[0].image}=localhost/ixward-agent:"+nextTag)...)
	s.restarts[m]++
	s.confirmAllWell(t)
}

func (s *suite) changeImportPolicy(t *testing.T) {
	m, unwanted := members[1], members[2]
	configure(t, m, "policy", fmt.Sprintf("importPolicy: {rules: [{neighbour: %d, action: reject}]}", unwanted.asn()))
	refreshFiles(t, m)
	s.rejects[m] = unwanted
	s.converge(t)
	if s.withdrawals(t, m) == "0" {
		t.Error("the policy rejected no route")
	}
}
