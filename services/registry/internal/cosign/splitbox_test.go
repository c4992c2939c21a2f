package cosign

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"ixward/services/registry/internal/directory"
)

const exchange, partner = directory.Exchange, directory.Partner

// host has a key, an endpoint and an address of the same number.
func host(number int) directory.Host {
	server := directory.Server{Key: key(number), Endpoint: fmt.Sprintf("host-%d.example:7445", number)}
	return directory.Host{Server: server, Addresses: port(0, key(0), number).Addresses}
}

func hosts(numbers ...int) *directory.Hosts {
	var made directory.Hosts
	for _, number := range numbers {
		made = append(made, host(number))
	}
	return &made
}

func (w *world) expectSplitbox(entries, processors *directory.Hosts) {
	w.t.Helper()
	if got := w.published.Directory.Splitbox; !got.Equal(directory.Splitbox{*entries, *processors}) {
		w.t.Fatalf("the hosts are %v, want %v and %v", got, *entries, *processors)
	}
}

// newSplitbox lists the entry 11, and the processors 21 and 22.
func newSplitbox(t *testing.T) *world {
	w := newWorld(t)
	w.claims[exchange].Splitbox, w.claims[partner].Splitbox = hosts(11), hosts(21, 22)
	w.expect(0)
	w.expectSplitbox(hosts(11), hosts(21, 22))
	return w
}

// review has the partner judge a draft that adds the entry 12, and is then spoilt.
func (w *world) review(spoil func(*directory.Directory)) error {
	draft := *w.published.Directory
	draft.Version, draft.Members = draft.Version+1, slices.Clone(draft.Members)
	draft.Splitbox = directory.Splitbox{*hosts(11, 12), slices.Clone(draft.Splitbox[partner])}
	spoil(&draft)
	return Reviewer{w.published, w.claims[partner], settings, &w.memos[1]}.Review(draft.Encode(), now)
}

func expectRefusal(t *testing.T, name string, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("%s: got %v, want %q", name, err, words)
	}
}

func TestThePartnerSignsOnlyItsOwnProcessors(t *testing.T) {
	w := newSplitbox(t)
	if err := w.review(func(*directory.Directory) {}); err != nil {
		t.Fatal(err)
	}
	type draft = directory.Directory
	const notOwn = "processors are not the partner's"
	for name, attempt := range map[string]struct {
		words string
		spoil func(*draft)
	}{
		"add one":              {notOwn, func(d *draft) { d.Splitbox[partner] = *hosts(21, 22, 23) }},
		"remove one":           {notOwn, func(d *draft) { d.Splitbox[partner] = *hosts(22) }},
		"remove all":           {notOwn, func(d *draft) { d.Splitbox[partner] = nil }},
		"swap a key":           {notOwn, func(d *draft) { d.Splitbox[partner][0].Key = key(99) }},
		"move one":             {notOwn, func(d *draft) { d.Splitbox[partner][0].Addresses = host(99).Addresses }},
		"make one an entry":    {notOwn, func(d *draft) { d.Splitbox = directory.Splitbox{*hosts(11, 21), *hosts(22)} }},
		"displace by a filter": {notOwn, func(d *draft) { d.Fleet, d.Splitbox[partner] = *fleet(21), *hosts(22) }},
		"displace by a server": {"server A of pair 0", func(d *draft) { d.Servers[exchange][0], d.Splitbox[partner] = host(21).Server, *hosts(22) }},
		"one key":              {"has the key of the SplitBox entry", func(d *draft) { d.Splitbox[exchange][1].Key = key(21) }},
		"one endpoint":         {"has the endpoint of the SplitBox entry", func(d *draft) { d.Splitbox[exchange][1].Endpoint = "HOST-21.example:7445" }},
		"one address":          {"the address of the SplitBox entry", func(d *draft) { d.Splitbox[exchange][1].Addresses = host(21).Addresses }},
		"a root key":           {"root key", func(d *draft) { d.Splitbox[exchange][1].Key = roots[partner].Public }},
	} {
		expectRefusal(t, name, w.review(attempt.spoil), attempt.words)
	}

	w.claims[partner].Splitbox = hosts(21, 22, 23)
	if err := w.review(func(*draft) {}); err != nil {
		t.Errorf("an addition cannot wait: %v", err)
	}
	w.claims[partner].Splitbox = hosts(21)
	expectRefusal(t, "keep a removed one", w.review(func(*draft) {}), notOwn)
}

func TestNeitherOperatorPushesTheOthersHostsOut(t *testing.T) {
	w := newSplitbox(t)
	w.claims[partner].Splitbox = hosts(11, 21, 22)
	w.claims[partner].Servers[0].Key = key(11)
	w.expect(0, "partner's route server is also another's", "processor host-11.example:7445 has the key of the SplitBox entry")
	w.expectSplitbox(hosts(11), hosts(21, 22))

	w = newSplitbox(t)
	w.claims[exchange].Splitbox, w.claims[exchange].Fleet = hosts(11, 21), fleet(22)
	w.claims[exchange].Servers[0].Endpoint = host(22).Endpoint
	w.expect(0, "exchange's route server is also another's", "entry host-21.example:7445 has the key of", "the address of the SplitBox processor")
	w.expectSplitbox(hosts(11), hosts(21, 22))

	// Each has nothing, as after a restore.
	w = newSplitbox(t)
	w.claims[exchange].Splitbox, w.claims[partner].Splitbox = nil, nil
	w.expect(0)
	w.expectSplitbox(hosts(11), hosts(21, 22))

	// A port is on both operators' word.
	w.claim(port(1, key(1), 21))
	w.expect(1)
	w.expectSplitbox(hosts(11), hosts(22))
}

// Few keys and addresses, so that they collide all the time.
func TestAnyHostsAndEndpointsGiveDraftsThatThePartnerSigns(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	number := func() int { return 11 + random.IntN(14) }
	w, all := newWorld(t), 0
	w.settle()
	for range 2000 {
		side := directory.Sides[random.IntN(2)]
		claims := &w.claims[side]
		switch random.IntN(6) {
		case 0:
			claims.Servers[0] = host(number()).Server
		case 1:
			w.claims[exchange].Fleet = fleet(number())
		case 2, 3:
			claim := withEndpoints(port(1, key(number()), number()), number())
			if put(claims, claim); random.IntN(3) > 0 {
				put(&w.claims[side.Other()], claim)
			}
			if random.IntN(2) == 0 {
				claims.Removed = map[directory.Key]bool{key(number()): true}
			}
		default:
			first := number()
			claims.Splitbox = hosts(first, first+1+random.IntN(3))
			(*claims.Splitbox)[0].Addresses = host(first + 4).Addresses
		}
		other := side.Other()
		before := w.published.Directory.Splitbox[other]
		w.settle()
		after := w.published.Directory
		for _, lost := range before.Without(after.Splitbox[other]) {
			// Only a port, or its own operator's route server, may take a host's place.
			holders := directory.NewHolders()
			for _, member := range after.Members {
				holders.AddPort(member.Port)
			}
			var own directory.Pairs
			own[other] = after.Servers[other]
			holders.AddServers(own)
			if _, clashes := holders.FitSplitbox(other, directory.Hosts{lost}); len(clashes) == 0 {
				t.Fatalf("the %s pushed out %v", side, lost)
			}
		}
		hasEndpoints := slices.ContainsFunc(after.Members, func(m directory.Member) bool { return len(m.Endpoints) > 0 })
		if hasEndpoints && len(after.Splitbox[exchange]) > 0 && len(after.Splitbox[partner]) > 0 {
			all++
		}
	}
	if all < 20 {
		t.Fatalf("entries, processors and endpoints were listed together only %d times", all)
	}
}
