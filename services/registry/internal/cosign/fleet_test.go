package cosign

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"ixward/services/registry/internal/directory"
)

func fleet(hosts ...int) *directory.Fleet {
	made := &directory.Fleet{Placement: directory.Server{Key: key(500), Endpoint: "placement.example:7444"}}
	for _, host := range hosts {
		server := directory.Server{Key: key(501), Endpoint: fmt.Sprintf("filter-%d.example:7443", host)}
		made.Hosts = append(made.Hosts, directory.Host{Server: server, Addresses: port(0, key(0), host).Addresses})
	}
	return made
}

func (w *world) expectFleet(want *directory.Fleet) {
	w.t.Helper()
	if got := w.published.Directory.Fleet; !got.Equal(*want) {
		w.t.Fatalf("the fleet is %v, want %v", got, want)
	}
}

func TestTheFleetGivesWayAndHoldsNothingUp(t *testing.T) {
	w := newWorld(t)
	w.claims[directory.Partner].Fleet = fleet(7)
	w.claim(port(1, key(1), 1))
	w.expect(1)
	w.expectFleet(&directory.Fleet{})

	w.claims[directory.Exchange].Fleet = fleet(1, 2, 3)
	w.expect(1, "10.0.0.1, the address of AS1")
	w.expectFleet(fleet(2, 3))

	w.claim(port(2, key(2), 2), port(1, key(1), 9))
	w.expect(2, "10.0.0.2, the address of AS2")
	w.expectFleet(fleet(1, 3))

	// The exchange has nothing, as after a restore.
	w.claims[directory.Exchange].Fleet = nil
	w.expect(2)
	w.expectFleet(fleet(1, 3))

	w.claim(port(2, key(500), 2), port(1, key(1), 9))
	w.claims[directory.Exchange].Fleet = fleet(1, 3)
	w.expect(2, "placement has the key of AS2")
	w.expectFleet(&directory.Fleet{})
}

func TestANewBlackholeNextHopDisplacesAHost(t *testing.T) {
	w := newWorld(t)
	w.claims[directory.Exchange].Fleet = fleet(1, 2)
	w.expect(0)
	changed := directory.Settings{RouteServerASN: settings.RouteServerASN, BlackholeNextHops: []netip.Addr{netip.MustParseAddr("10.0.0.1")}}
	draft := Agree(w.published, w.claims, &w.memos[0]).Draft(changed, now)
	if err := (Reviewer{w.published, w.claims[directory.Partner], changed, &w.memos[1]}).Review(draft.Encode(), now); err != nil || !draft.Fleet.Equal(*fleet(2)) {
		t.Fatalf("got %v with the fleet %v", err, draft.Fleet)
	}
}

func TestThePartnerRefusesAFleetThatTakesWhatIsAnothers(t *testing.T) {
	w := newWorld(t)
	w.claim(gateway(key(9), 9))
	for side := range w.claims {
		w.claims[side].Classic = []directory.Port{port(1, key(1), 1).Classic()}
	}
	w.expect(1)
	for words, spoil := range map[string]func(*directory.Fleet){
		"address of AS9":               func(f *directory.Fleet) { *f = *fleet(9) },
		"address of AS1":               func(f *directory.Fleet) { *f = *fleet(1) },
		"key of AS9":                   func(f *directory.Fleet) { f.Hosts[0].Key = key(9) },
		"key of placement":             func(f *directory.Fleet) { f.Hosts[0].Key = f.Placement.Key },
		"key of the partner's route":   func(f *directory.Fleet) { f.Placement.Key = key(60_001) },
		"endpoint of the partner's":    func(f *directory.Fleet) { f.Placement.Endpoint = "RS1.example:443" },
		"root key":                     func(f *directory.Fleet) { f.Hosts[0].Key = roots[1].Public },
		"address of the filter host":   func(f *directory.Fleet) { f.Hosts[1].Addresses = f.Hosts[0].Addresses },
		"it has 0 addresses":           func(f *directory.Fleet) { f.Hosts[0].Addresses = nil },
		"it has 2 addresses":           func(f *directory.Fleet) { f.Hosts[0].Addresses = port(0, key(0), 5, 6).Addresses },
		"cannot be a next hop":         func(f *directory.Fleet) { f.Hosts[0].Addresses[0] = netip.MustParseAddr("::ffff:10.0.0.9") },
		"not encoded in the usual way": func(f *directory.Fleet) { *f = *fleet(3, 2) },
	} {
		draft := *w.published.Directory
		draft.Version, draft.Fleet = draft.Version+1, *fleet(2, 3)
		spoil(&draft.Fleet)
		err := Reviewer{w.published, w.claims[directory.Partner], settings, &w.memos[1]}.Review(draft.Encode(), now)
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
}
