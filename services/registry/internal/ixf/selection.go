package ixf

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ixward/services/registry/internal/document"
)

// Selection names one peering LAN, by id or by name. A field may be empty where the file leaves no choice.
type Selection struct {
	IXP, VLAN string
}

// lan is a peering LAN by the file's own ids.
type lan struct {
	ixp, vlan json.Number
}

func (selection Selection) resolve(ixps []ixp, members []member) (lan, error) {
	names := map[json.Number]string{}
	for _, each := range ixps {
		names[each.ID] = each.ShortName
	}
	for _, each := range members {
		for _, connection := range each.Connections {
			if _, listed := names[connection.IXP]; !listed && len(ixps) > 0 {
				return lan{}, fmt.Errorf("AS%d: ixp_id %.20q is not in ixp_list", each.ASN, connection.IXP)
			}
			names[connection.IXP] += ""
		}
	}
	chosen, err := choose("IXP", selection.IXP, names)
	if err != nil {
		return lan{}, err
	}
	vlan, err := choose("VLAN", selection.VLAN, vlansInUse(chosen, ixps, members))
	return lan{chosen, vlan}, err
}

// vlansInUse names the VLANs of an IXP on which some member has an address.
func vlansInUse(chosen json.Number, ixps []ixp, members []member) map[json.Number]string {
	names := map[json.Number]string{}
	for _, each := range members {
		for _, connection := range each.Connections {
			for _, attachment := range connection.VLANs {
				if connection.IXP == chosen && attachment.IPv4.Address+attachment.IPv6.Address != "" {
					names[attachment.VLAN] = ""
				}
			}
		}
	}
	for _, each := range ixps {
		for _, vlan := range each.VLANs {
			if _, used := names[vlan.ID]; used && each.ID == chosen {
				names[vlan.ID] = vlan.Name
			}
		}
	}
	return names
}

// choose never guesses: members of two LANs in one directory would get next hops that they cannot reach.
func choose(kind, wanted string, names map[json.Number]string) (json.Number, error) {
	wanted = strings.TrimSpace(wanted)
	if _, isID := names[json.Number(wanted)]; isID && wanted != "" {
		return json.Number(wanted), nil
	}
	var matches []json.Number
	var choices []string
	for _, id := range slices.Sorted(maps.Keys(names)) {
		choices = append(choices, fmt.Sprintf("%.20s (%.60q)", id, names[id]))
		if wanted == "" || strings.EqualFold(wanted, names[id]) {
			matches = append(matches, id)
		}
	}
	listed := strings.Join(choices[:min(len(choices), document.MaxReported)], ", ")
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(names) == 0:
		return "", fmt.Errorf("the file has no %s with a member's address on it", kind)
	case len(matches) == 0:
		return "", fmt.Errorf("the file has no %s %.60q in use: choose one of %s", kind, wanted, listed)
	}
	return "", fmt.Errorf("the file has several %ss: choose one of %s", kind, listed)
}
