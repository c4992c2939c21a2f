package ixf

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Port is one router on the peering LAN.
type Port struct {
	// IPv4 first.
	Addresses []netip.Addr
	// Sorted, each once.
	MACs []net.HardwareAddr
	// For IPv4 and IPv6. 0 is no limit.
	MaxPrefixes [2]uint32
}

// ports gives a connection's routers on one VLAN. Some exports list a router's IPv4 and IPv6 addresses as two
// entries; they are joined where there is exactly one of each, since nothing says how to pair more.
func ports(attachments []attachment) ([]Port, error) {
	if len(attachments) == 2 {
		first, second := attachments[0], attachments[1]
		if first.IPv4.Address == "" {
			first, second = second, first
		}
		if first.IPv6.Address == "" && second.IPv4.Address == "" {
			attachments = []attachment{{IPv4: first.IPv4, IPv6: second.IPv6}}
		}
	}
	result := make([]Port, len(attachments))
	for index, each := range attachments {
		if err := result[index].add(each.IPv4, 4); err != nil {
			return nil, err
		}
		if err := result[index].add(each.IPv6, 6); err != nil {
			return nil, err
		}
	}
	return result, nil
}

func (port *Port) add(endpoint endpoint, version int) error {
	if endpoint.Address == "" {
		return nil
	}
	address, err := netip.ParseAddr(strings.TrimSpace(endpoint.Address))
	if err != nil || address.Is4() != (version == 4) || address.Is4In6() || address.Zone() != "" ||
		address.IsUnspecified() || address.IsMulticast() {
		return fmt.Errorf("%.60q is not a router's IPv%d address", endpoint.Address, version)
	}
	port.Addresses = append(port.Addresses, address)
	limit, err := strconv.ParseUint(cmp.Or(endpoint.MaxPrefix.String(), "0"), 10, 32)
	if err != nil {
		return fmt.Errorf("max_prefix %.40q is not a number of prefixes", endpoint.MaxPrefix)
	}
	if address.Is4() {
		port.MaxPrefixes[0] = uint32(limit)
	} else {
		port.MaxPrefixes[1] = uint32(limit)
	}
	for _, text := range endpoint.MACs {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		mac, err := net.ParseMAC(text)
		if err != nil || len(mac) != 6 {
			return fmt.Errorf("%.60q is not a MAC address", text)
		}
		port.MACs = append(port.MACs, mac)
	}
	slices.SortFunc(port.MACs, func(a, b net.HardwareAddr) int { return bytes.Compare(a, b) })
	port.MACs = slices.CompactFunc(port.MACs, func(a, b net.HardwareAddr) bool { return bytes.Equal(a, b) })
	return nil
}

func (endpoint endpoint) isRouteServer() bool {
	return slices.Contains(endpoint.ServiceTypes, "ixrouteserver") ||
		slices.Contains(endpoint.Services, service{"ixrouteserver"})
}
