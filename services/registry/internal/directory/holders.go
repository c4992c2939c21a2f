package directory

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// Holders names who has each key, endpoint and address, so that a host takes none of them.
type Holders struct {
	keys      map[Key]fmt.Stringer
	endpoints map[string]fmt.Stringer
	addresses map[netip.Addr]fmt.Stringer
}

type holder string

func (h holder) String() string { return string(h) }

// NewHolders starts with nobody.
func NewHolders() Holders { return holdersFor(0) }

func holdersFor(ports int) Holders {
	return Holders{make(map[Key]fmt.Stringer, ports), map[string]fmt.Stringer{}, make(map[netip.Addr]fmt.Stringer, 2*ports)}
}

// Holders is all that the directory lists, but for its filter fleet and its SplitBox hosts.
func (d *Directory) Holders() Holders {
	h := holdersFor(max(len(d.Members), len(d.Classic)))
	for _, member := range d.Members {
		h.AddPort(member.Port)
	}
	for _, port := range d.Classic {
		h.AddPort(port)
	}
	h.AddServers(d.Servers)
	h.AddSettings(d.Settings)
	return h
}

// AddPort takes a port's key and addresses.
func (h Holders) AddPort(port Port) {
	h.keys[port.Key] = &port
	for _, address := range port.Addresses {
		h.addresses[address] = &port
	}
}

// AddServers takes the route servers' keys and endpoints.
func (h Holders) AddServers(pairs Pairs) {
	for _, side := range Sides {
		for pair, server := range pairs[side].All() {
			name := holder(fmt.Sprintf("the %s's route server of pair %d", side, pair))
			h.keys[server.Key], h.endpoints[strings.ToLower(server.Endpoint)] = name, name
		}
	}
}

// AddSettings takes the blackhole next hops.
func (h Holders) AddSettings(settings Settings) {
	for _, hop := range settings.BlackholeNextHops {
		h.addresses[hop] = holder("the blackhole next hop")
	}
}

// AddRoots takes the operators' root keys.
func (h Holders) AddRoots(chains Chains) {
	for _, key := range slices.Concat(chains[:]...) {
		h.keys[key] = holder("an operator")
	}
}

func (h Holders) addHost(name holder, host Host) {
	h.keys[host.Key] = name
	h.addPlace(name, host)
}

func (h Holders) addPlace(name holder, host Host) {
	h.endpoints[strings.ToLower(host.Endpoint)] = name
	for _, address := range host.Addresses {
		h.addresses[address] = name
	}
}

// take adds a host unless it clashes. Its key is not taken, since some hosts may share one.
func (h Holders) take(name holder, host Host) error {
	if other := h.keys[host.Key]; other != nil {
		return fmt.Errorf("%s has the key of %s: each needs its own", name, other)
	}
	if other := h.endpoints[strings.ToLower(host.Endpoint)]; other != nil {
		return fmt.Errorf("%s has the endpoint of %s: each needs its own", name, other)
	}
	for _, address := range host.Addresses {
		if other := h.addresses[address]; other != nil {
			return fmt.Errorf("%s has %s, the address of %s: each needs its own", name, address, other)
		}
	}
	h.addPlace(name, host)
	return nil
}

// CheckAddresses fails if one of a port's addresses is held.
func (h Holders) CheckAddresses(port Port) error {
	for _, address := range port.Addresses {
		if other := h.addresses[address]; other != nil {
			return fmt.Errorf("%s: %s belongs to %s, which must be changed or removed first", port, address, other)
		}
	}
	return nil
}
