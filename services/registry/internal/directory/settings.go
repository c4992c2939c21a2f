package directory

import (
	"errors"
	"fmt"
	"net/netip"
)

// Settings is the part of a directory that both operators have in their configuration, alike.
type Settings struct {
	RouteServerASN uint32
	PeeringLANs    []netip.Prefix
	// Where routers send blackholed traffic.
	BlackholeNextHops []netip.Addr
}

// SettingsText is settings in the words of a configuration file, for comparing.
type SettingsText [3]struct{ key, value string }

// SpellSettings takes each list as values or as their texts.
func SpellSettings(routeServerASN uint32, peeringLANs, blackholeNextHops any) SettingsText {
	return SettingsText{
		{"route-server-asn", fmt.Sprint(routeServerASN)},
		{"peering-lans", fmt.Sprint(peeringLANs)},
		{"blackhole-next-hops", fmt.Sprint(blackholeNextHops)},
	}
}

// Text is for comparing.
func (s Settings) Text() SettingsText {
	return SpellSettings(s.RouteServerASN, s.PeeringLANs, s.BlackholeNextHops)
}

// Compare names the first difference between the settings that one operator has and those of the other.
func (t SettingsText) Compare(side Side, others SettingsText) error {
	for index, own := range t {
		if other := others[index]; own != other {
			return fmt.Errorf("%s is %s at the %s, and %s at the %s", own.key, own.value, side, other.value, side.Other())
		}
	}
	return nil
}

// Validate names a mistake by its key in the configuration.
func (s Settings) Validate() error {
	hops := s.BlackholeNextHops
	switch {
	case s.RouteServerASN == 0:
		return errors.New("route-server-asn is missing")
	case len(s.PeeringLANs) > MaxPeeringLANs:
		return fmt.Errorf("peering-lans can have at most %d prefixes", MaxPeeringLANs)
	case len(hops) > 2 || len(hops) == 2 && hops[0].Is4() == hops[1].Is4():
		return errors.New("blackhole-next-hops can have only one IPv4 and one IPv6 address")
	}
	for _, lan := range s.PeeringLANs {
		if !lan.IsValid() || lan != lan.Masked() {
			return fmt.Errorf("peering-lans: %s is not a prefix without host bits, such as 192.0.2.0/24", lan)
		}
	}
	for _, hop := range hops {
		if !hop.IsValid() || hop.IsUnspecified() || hop.IsMulticast() || hop.Is4In6() || hop.Zone() != "" {
			return fmt.Errorf("blackhole-next-hops: %s cannot be a next hop", hop)
		}
	}
	return nil
}
