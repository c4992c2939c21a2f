package cosign

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"ixward/services/registry/internal/directory"
)

// withEndpoints gives a port an endpoint at each host, in a network of its own.
func withEndpoints(claim Claim, hosts ...int) Claim {
	for index, address := range port(0, key(0), hosts...).Addresses {
		claim.Endpoints = append(claim.Endpoints, directory.Endpoint{Network: fmt.Sprint("net", hosts[index]), Address: netip.AddrPortFrom(address, 4500)})
	}
	return claim
}

func (w *world) expectEndpoints(hosts ...int) {
	w.t.Helper()
	if got, want := w.published.Directory.Members[0].Endpoints, withEndpoints(Claim{}, hosts...).Endpoints; !slices.Equal(got, want) {
		w.t.Fatalf("the endpoints are %v, want %v", got, want)
	}
}

func TestEndpointsChangeOnlyOnBothOperatorsWord(t *testing.T) {
	w, first := newWorld(t), port(1, key(1), 1)
	w.claim(first)
	w.claims[exchange].Ports[0] = withEndpoints(first, 1, 7)
	w.expect(1, "the exchange has the surelink endpoints [net1=10.0.0.1:4500 net7=10.0.0.7:4500], and the partner []")
	w.expectEndpoints()

	w.claim(withEndpoints(first, 1, 7))
	w.expect(1)
	w.expectEndpoints(1, 7)

	for _, side := range directory.Sides {
		// The port's new key and another port do not wait for them.
		rekeyed := port(1, key(5+int(side)), 1)
		w.claim(withEndpoints(rekeyed, 1, 7), port(2, key(2), 2))
		w.claims[side].Ports[0] = withEndpoints(rekeyed, 1)
		w.expect(2, "surelink endpoints")
		w.expectEndpoints(1, 7)
		if _, isListed := w.published.Member(rekeyed.Key); !isListed {
			t.Fatal("the new key is not listed")
		}
	}

	w.claim(port(1, key(6), 1), port(2, key(2), 2))
	w.expect(2)
	w.expectEndpoints()
}

func TestEndpointsGiveWayAndHoldNothingUp(t *testing.T) {
	w, first := newWorld(t), withEndpoints(port(1, key(1), 1), 1, 2, 3, 4)
	w.claim(first, withEndpoints(port(9, key(9), 9), 4))
	w.expect(2)
	w.expectEndpoints(1, 2, 3, 4)

	w.claim(first, withEndpoints(port(9, key(9), 9), 4), port(2, key(2), 2))
	w.claims[partner].Splitbox = hosts(3)
	w.expect(3, "has the address of AS2", "has the address of the SplitBox processor")
	w.expectEndpoints(1, 4)

	changed := directory.Settings{RouteServerASN: settings.RouteServerASN, PeeringLANs: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/24")}}
	draft := Agree(w.published, w.claims, &w.memos[0]).Draft(changed, now)
	err := Reviewer{w.published, w.claims[partner], changed, &w.memos[1]}.Review(draft.Encode(), now)
	if err != nil || !slices.Equal(draft.Members[0].Endpoints, first.Endpoints[:1]) {
		t.Fatalf("got %v with the endpoints %v", err, draft.Members[0].Endpoints)
	}
}

func TestThePartnerRefusesEndpointsThatItWasNotGiven(t *testing.T) {
	w := newSplitbox(t)
	w.claim(withEndpoints(port(1, key(1), 1), 1, 7), port(2, key(2), 2))
	w.expect(2)
	const notOwn = "the partner has other surelink endpoints"
	for _, attempt := range []struct {
		words string
		hosts []int
	}{{notOwn, []int{1}}, {notOwn, nil}, {notOwn, []int{1, 8}}, {notOwn, []int{1, 7, 8}}, {"the address of AS2", []int{2}}, {"usual way", []int{7, 1}}} {
		err := w.review(func(d *directory.Directory) {
			d.Members[0].Endpoints = withEndpoints(Claim{}, attempt.hosts...).Endpoints
		})
		expectRefusal(t, fmt.Sprint(attempt.hosts), err, attempt.words)
	}
}
