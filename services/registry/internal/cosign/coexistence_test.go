package cosign

import (
	"fmt"
	"testing"

	"ixward/services/registry/internal/directory"
)

func gateway(k directory.Key, host int) Claim {
	claim := port(9, k, host)
	claim.Gateway = true
	return claim
}

func (w *world) expectClassic(want string) {
	w.t.Helper()
	if got := fmt.Sprint(w.published.Directory.Classic); got != want {
		w.t.Fatalf("the classic ports are %s, want %s", got, want)
	}
}

func TestAHeldClassicPortGivesWayToItsAddressesNewHolder(t *testing.T) {
	w := newWorld(t)
	w.claim(gateway(key(9), 9))
	for side := range w.claims {
		w.claims[side].Classic = []directory.Port{port(1, key(1), 1).Classic(), port(2, key(2), 2).Classic(), port(9, key(8), 8).Classic()}
	}
	w.expect(1, "its AS number is a gateway's")
	w.expectClassic("[AS1 at 10.0.0.1 AS2 at 10.0.0.2]")

	// The partner has nothing, as after a restore.
	w.claims[0].Classic, w.claims[1].Classic = w.claims[0].Classic[:2], nil
	w.expect(1, "exchange only", "exchange only")
	w.expectClassic("[AS1 at 10.0.0.1 AS2 at 10.0.0.2]")

	w.claim(gateway(key(9), 9), port(3, key(3), 2))
	w.expect(2, "exchange only", "exchange only")
	w.expectClassic("[AS1 at 10.0.0.1]")
}

func TestAnASIsAGatewayWithAllItsPortsOrNone(t *testing.T) {
	w := newWorld(t)
	w.claim(port(9, key(8), 8), port(9, key(9), 9))
	w.expect(2)
	w.claim(gateway(key(8), 8), gateway(key(9), 9))
	w.claims[1].Ports[1] = gateway(key(9), 7)
	w.expect(2, "other gateway role", "different addresses")
	w.claims[1].Ports[1] = gateway(key(9), 9)
	w.expect(2)
	if members := w.published.Directory.Members; !members[0].Gateway || !members[1].Gateway {
		t.Fatal("the role was not published")
	}
}

func TestServersCanTradePlacesButNotLeaveNone(t *testing.T) {
	w := newWorld(t)
	for side := range w.claims {
		w.claims[side].Servers[1] = directory.Server{Key: key(side), Endpoint: fmt.Sprintf("second%d.example:443", side)}
	}
	w.expect(0)
	own := &w.claims[0].Servers
	own[0], own[1] = own[1], own[0]
	w.expect(0)
	traded := w.published.Directory.Servers
	own[0], w.claims[1].Servers[1] = directory.Server{}, directory.Server{}
	w.expect(0, "only the exchange has a route server for pair 1", "only the partner has a route server for pair 0", "no pair")
	if traded[0][0].Key != key(0) || w.published.Directory.Servers != traded {
		t.Fatalf("the servers are %v", w.published.Directory.Servers)
	}
}
