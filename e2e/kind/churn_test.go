//go:build e2e

package kind

// Routes that come and go all through the drill.

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

const churnedRoutes = 16

// after is the member that lies some places further round the ring of three.
func (m member) after(places int) member { return members[(int(m)-1+places)%len(members)] }

func (m member) churnBlock() string { return fmt.Sprintf("198.18.%d.0/20+", m.block()+32) }

// churnConfig has a router deny these routes to the next member, and count those that it gets from each of the others.
func (m member) churnConfig() string {
	var routes strings.Builder
	for index := range churnedRoutes {
		fmt.Fprintf(&routes, `  route 198.18.%[1]d.0/24 unreachable {
    bgp_community.add((0, %[2]d)); bgp_large_community.add((%[3]d, %[4]d, 1)); bgp_path.prepend(%[3]d); bgp_path.prepend(%[5]d);
  };
`, m.block()+32+index, m.after(1).asn(), m.asn(), plantedCommunity, plantedASN)
	}
	return fmt.Sprintf(`define CHURN = [%[1]s, %[2]s, %[3]s];
protocol static churn {
  disabled;
  ipv4;
%[4]s}
ipv4 table allowed_routes;
ipv4 table denied_routes;
protocol pipe allowed { table master4; peer table allowed_routes; import none; export where net ~ [%[2]s]; }
protocol pipe denied { table master4; peer table denied_routes; import none; export where net ~ [%[3]s]; }`,
		m.churnBlock(), m.after(1).churnBlock(), m.after(2).churnBlock(), &routes)
}

var updated = regexp.MustCompile(`(?m)Export updates:.* (\d+)$`)

// churned is how many of them the routers have ever got, as `allowed` or as `denied`.
func churned(t *testing.T, pipe string) (sum int) {
	for _, m := range members {
		sum += decode[int](t, m.pipeCount(t, pipe, updated))
	}
	return sum
}
