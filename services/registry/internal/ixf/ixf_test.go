package ixf

import (
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"ixward/services/registry/internal/shareddata"
)

const sample = `{"version": "1.0",
"ixp_list": [{"ixp_id": 1, "shortname": "North", "vlan": [{"id": 10, "name": "Peering"}]}],
"member_list": [
 {"asnum": 64501, "name": "Two ports", "connection_list": [{"ixp_id": 1, "state": "active", "vlan_list": [
   {"vlan_id": 10, "ipv4": {"address": "192.0.2.3", "max_prefix": 30}},
   {"vlan_id": 10, "ipv4": {"address": "192.0.2.2", "max_prefix": 20, "mac_addresses": ["00:00:5e:00:53:0a"]},
    "ipv6": {"address": "2001:db8::a", "max_prefix": 5, "mac_addresses": ["00:00:5e:00:53:0a"]}}]}]},
 {"asnum": 64500, "name": "Split", "connection_list": [{"ixp_id": 1, "vlan_list": [
   {"vlan_id": 10, "ipv6": {"address": "2001:db8::1", "max_prefix": null}}, {"vlan_id": 10, "ipv4": {"address": "192.0.2.1"}}]}]},
 {"asnum": 64502, "connection_list": [{"ixp_id": 1, "state": "inactive", "vlan_list": [
   {"vlan_id": 10, "ipv4": {"address": "192.0.2.4"}}]}]},
 {"asnum": 64496, "connection_list": [{"ixp_id": 1, "vlan_list": [
   {"vlan_id": 10, "ipv4": {"address": "192.0.2.254", "services": [{"type": "ixrouteserver"}]}}]}]}]}`

func mustParse(t *testing.T, data string, selection Selection) Export {
	t.Helper()
	export, err := Parse([]byte(data), selection)
	if err != nil {
		t.Fatal(err)
	}
	return export
}

func TestSample(t *testing.T) {
	export := mustParse(t, sample, Selection{})
	want := "[{64500 Split [{[192.0.2.1 2001:db8::1] [] [0 0]}]} " +
		"{64501 Two ports [{[192.0.2.2 2001:db8::a] [00:00:5e:00:53:0a] [20 5]} {[192.0.2.3] [] [30 0]}]}]"
	if got := fmt.Sprint(export.Members); got != want {
		t.Errorf("got %s", got)
	}
	if limits := export.Members[1].MaxPrefixes(); limits != [2]uint32{30, 5} {
		t.Errorf("the limits are %v", limits)
	}
	if len(export.Skipped) != 2 || !strings.Contains(export.Skipped[0], "inactive") ||
		!strings.Contains(export.Skipped[1], "route servers") {
		t.Errorf("skipped %q", export.Skipped)
	}
}

func TestAsPeopleSaveIt(t *testing.T) {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for _, variant := range []string{
		"\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n"),
		wide,
		strings.NewReplacer("64500", `"AS64500"`, "64501", `"64501"`, `"1.0"`, "1.0", ": 30", `: "30"`, `"ixp_id": 1`, `"ixp_id": "1"`).Replace(sample),
		strings.NewReplacer("db8::a", "DB8::A ", "00:00:5e:00:53:0a", "0000.5E00.530A", `"active"`, `"Active"`).Replace(sample),
	} {
		if got := mustParse(t, variant, Selection{IXP: "north", VLAN: "10"}); !reflect.DeepEqual(got, mustParse(t, sample, Selection{})) {
			t.Errorf("got %v", got)
		}
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	for _, each := range [][3]string{
		{"192.0.2.3", "192.0.2.300", `member_list[0]: AS64501: "192.0.2.300" is not a router's IPv4 address`},
		{"2001:db8::1", "192.0.2.9", `member_list[1]: AS64500: "192.0.2.9" is not a router's IPv6`},
		{`"192.0.2.1"`, `"192.0.2.2"`, "192.0.2.2 is already an address of AS64501"},
		{": 30", ": -1", `AS64501: max_prefix "-1" is not a number of prefixes`},
		{"53:0a", "53", "is not a MAC address"},
		{"64500", "4294967296", `member_list[1]: "4294967296" is not an AS number`},
		{`"asnum": 64500,`, "", "the member at 192.0.2.1 has no asnum"},
		{`"Split"`, "7", "member_list[1]: AS64500: name cannot be a JSON number"},
		{`"Split",`, `"Split"`, "not valid JSON at line 8"},
		{"Split", strings.Repeat("x", 1<<20), "is longer than the limit of 1 MiB"},
		{`"1.0"`, `"0.5"`, `version "0.5"`},
		{"member_list", "members", "no member_list"},
		{`{"ixp_id": 1, "state": "active"`, `{"ixp_id": 2, "state": "active"`, `AS64501: ixp_id "2" is not in ixp_list`},
		{`{"vlan_id": 10, "ipv6"`, `{"vlan_id": 11, "ipv6"`, `several VLANs: choose one of 10 ("Peering"), 11`},
	} {
		export, err := Parse([]byte(strings.Replace(sample, each[0], each[1], 1)), Selection{})
		if err == nil || !strings.Contains(err.Error(), each[2]) || export.Members != nil {
			t.Errorf("%s as %s: %v", each[0], each[1], err)
		}
	}
}

func TestPublishedExports(t *testing.T) {
	for _, each := range []struct {
		file, ixp                   string
		members, addresses, skipped int
	}{
		{"bcix-0.6-generated.json", "", 81, 182, 0},
		{"skip_routeserver_07.json", "", 22, 41, 2},
		{"qcix-1.0.json", "", 18, 36, 1},
		{"ixpmanager-ci-1.0.json", "1", 4, 5, 0},
		{"ixpmanager-ci-1.0.json", "Infrastructure #2", 3, 5, 0},
	} {
		export := mustParse(t, string(shareddata.Read(t, "ixf/"+each.file)), Selection{IXP: each.ixp})
		addresses := 0
		for _, member := range export.Members {
			for _, port := range member.Ports {
				addresses += len(port.Addresses)
			}
		}
		if len(export.Members) != each.members || addresses != each.addresses || len(export.Skipped) != each.skipped {
			t.Errorf("%s: %d members, %d addresses, skipped %q", each.file, len(export.Members), addresses, export.Skipped)
		}
	}
}

func FuzzParse(f *testing.F) {
	for cut := 0; cut < len(sample); cut += 3 {
		f.Add([]byte(sample[:cut] + sample[cut+1:]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		export, _ := Parse(data, Selection{})
		seen := map[netip.Addr]bool{}
		for _, member := range export.Members {
			for _, port := range member.Ports {
				for _, address := range port.Addresses {
					if member.ASN == 0 || seen[address] || !address.IsValid() {
						t.Fatalf("accepted %v", member)
					}
					seen[address] = true
				}
			}
		}
	})
}
