//go:build e2e

package kind

// Values that only members may know, and the search for them in all that the operators keep.

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

const (
	// In the churned routes.
	plantedCommunity, plantedASN uint32 = 3141592653, 4200271828
	// In an import policy.
	plantedPreference uint32 = 1618033988
	// In the filter's and SplitBox's rules. The name is in the import policy too.
	plantedName, plantedSource = "periwinkle", "192.0.2.173"
)

// plantedForms has each value as text, and as PostgreSQL and logs write bytes.
func plantedForms() (forms []string) {
	forms = []string{plantedName, fmt.Sprintf("%x", plantedName)}
	for _, number := range []uint32{plantedCommunity, plantedASN, plantedPreference} {
		forms = append(forms, fmt.Sprint(number), fmt.Sprintf("%08x", number), fmt.Sprintf("%x", binary.AppendUvarint(nil, uint64(number))))
	}
	// The last two are inside the link.
	for _, address := range []string{plantedSource, near.site() + ".2", far.site() + ".2"} {
		forms = append(forms, address, fmt.Sprintf("%x", netip.MustParseAddr(address).AsSlice()))
	}
	return forms
}

// awaitPlantedRoutes shows that the values do cross the exchange.
func awaitPlantedRoutes(t *testing.T) {
	eventually(t, "a route with the planted values", func() error {
		table := neighbour.birdc(t, "show route all table allowed_routes")
		if !strings.Contains(table, fmt.Sprint(plantedCommunity)) || !strings.Contains(table, fmt.Sprint(plantedASN)) {
			return fmt.Errorf("the router has %s", table)
		}
		return nil
	})
}

// keepLogs links each container's log to a second name, under which it outlasts its pod.
func keepLogs(t *testing.T) {
	for _, node := range nodes {
		run(t, engine(), "exec", "--detach", node, "sh", "-c", "while sleep 1; do cp -rlfT /var/log/pods /var/log/kept; done 2>/dev/null")
	}
}

// scrape reads the metrics of each of the operators' pods that is running.
func scrape(t *testing.T) (metrics string) {
	for _, d := range domains {
		eventually(t, "the metrics of the "+d.name(), func() error {
			targets := insist(t, d.kubectl("get", "pods", "--field-selector=status.phase=Running",
				`--output=jsonpath={range .items[*]}{.metadata.name}:{.spec.containers[*].ports[?(@.name=="monitoring")].containerPort} {end}`)...)
			for _, target := range strings.Fields(targets) {
				if strings.HasSuffix(target, ":") {
					continue
				}
				page, err := try("", "kubectl", "get", "--raw", fmt.Sprintf("/api/v1/namespaces/%s/pods/%s/proxy/metrics", d, target))
				if err != nil {
					return err
				}
				metrics += page
			}
			return nil
		})
	}
	return metrics
}

func (s *suite) searchOperators(t *testing.T) {
	var logs, tables, objects string
	for _, node := range nodes {
		logs += inside(node).run(t, "sh", "-c", "find /var/log/kept/exchange_* /var/log/kept/partner_* -type f -exec zcat -f {} +")
	}
	for _, d := range domains {
		tables += insist(t, d.kubectl("exec", databasePod, "--", "pg_dump", "-U", "ixward", "ixward")...)
		objects += insist(t, d.kubectl("get", "routeservers,filterfleets,splitboxes,configmaps,pods,events", "--output=yaml")...)
	}
	// What is public in each shows that it was read.
	for _, source := range []struct{ name, text, public string }{
		{"logs", logs, fmt.Sprint(victim.asn())},
		{"metrics", s.scraped + scrape(t), "ixward_"},
		{"tables", tables, victim.address()},
		{"Kubernetes objects", objects, firstSlot},
	} {
		t.Logf("%s: %d bytes", source.name, len(source.text))
		if !strings.Contains(source.text, source.public) {
			t.Errorf("the operators' %s lack even %s", source.name, source.public)
		}
		text := strings.ToLower(source.text)
		for _, form := range plantedForms() {
			if at := strings.Index(text, form); at >= 0 {
				t.Errorf("the operators' %s have %s: %q", source.name, form, text[max(0, at-200):min(len(text), at+200)])
			}
		}
	}
}
