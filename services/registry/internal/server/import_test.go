package server_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	pb "ixward/proto/go/registry/v1"
)

func addressOf(index int) string { return fmt.Sprintf("10.0.%d.%d", index/200, 1+index%200) }

// export is an IX-F file whose member i is AS(65000+i) at addressOf(i).
func export(members int) []byte {
	records := make([]string, members)
	for i := range records {
		records[i] = fmt.Sprintf(`{"asnum": %d, "name": "Member %d", "connection_list": [{"ixp_id": 1, "state": "active", "vlan_list": [{"vlan_id": 1,
			"ipv4": {"address": %q, "mac_addresses": ["02:00:00:00:%02x:%02x"]}, "ipv6": {"address": "2001:db8::1:%x"}}]}]}`, 65000+i, i, addressOf(i), i>>8, i&255, i)
	}
	return []byte(`{"version": "1.0", "ixp_list": [{"ixp_id": 1, "shortname": "IX", "vlan": [{"id": 1}]}], "member_list": [` + strings.Join(records, ",") + "]}")
}

func edit(file []byte, pairs ...string) []byte {
	return []byte(strings.NewReplacer(pairs...).Replace(string(file)))
}

func (o *operator) importMembers(request *pb.ImportMembersRequest) (changes, warnings []string) {
	response := must(o.ImportMembers(o.ctx(), request))
	for _, change := range response.Changes {
		changes = append(changes, strings.Join(strings.Fields(fmt.Sprintln(change.Kind.String()[len("CHANGE_KIND_"):], change.Asn, change.Address, change.Enrolled)), " "))
	}
	return changes, response.Warnings
}

func TestImportingTwiceChangesNothing(t *testing.T) {
	o := newPair(t).partner
	dry, _ := o.importMembers(&pb.ImportMembersRequest{File: export(2), DryRun: true})
	equal(t, "dry run", dry, []string{"ADDED 65000 false", "ADDED 65000 10.0.0.1 false", "ADDED 65001 false", "ADDED 65001 10.0.0.2 false"})
	equal(t, "after a dry run", []int{int(o.status().Members), len(o.events())}, []int{0, 0})
	for _, want := range [][]string{dry, nil} {
		changes, _ := o.importMembers(&pb.ImportMembersRequest{File: export(2), RemoveAbsent: true})
		equal(t, "changes", changes, want)
		equal(t, "events", len(o.events()), 4)
	}
	port := o.port("2001:db8::1:1")
	equal(t, "port", []any{port.Asn, port.Addresses, port.Macs}, []any{65001, "[10.0.0.2 2001:db8::1:1]", "[02:00:00:00:00:01]"})
}

func TestAnImportKeepsKeysUnlessToldOtherwise(t *testing.T) {
	p := newPair(t)
	w := p.start()
	keys := []key{newKey(), newKey(), newKey()}
	p.each(func(o *operator) {
		o.importMembers(&pb.ImportMembersRequest{File: export(3)})
		for index, k := range keys {
			o.enrol(addressOf(index), k)
		}
	})
	w.untilListed(keys...)

	// The first is renumbered and keeps its MAC, the second keeps nothing, and the third is gone.
	request := &pb.ImportMembersRequest{File: edit(export(2), "10.0.0.", "10.9.0.", "db8::1:", "db8::9:", "00:00:01", "00:09:01")}
	changes, warnings := p.exchange.importMembers(request)
	equal(t, "changes", changes, []string{"CHANGED 65000 10.9.0.1 true", "ADDED 65001 10.9.0.2 false"})
	equal(t, "warnings", warnings, []string{"AS65001 at 10.0.0.2 is not in the file, and stays because it has a key", "AS65002 is not in the file, and stays"})
	p.partner.awaitDisputes("PORT 65000 true")
	p.partner.importMembers(request)
	w.until(func() bool { return bytes.Equal(w.Members[0].Addresses[0], []byte{10, 9, 0, 1}) })
	w.untilListed(keys...)

	request.RemoveAbsent = true
	changes, _ = p.partner.importMembers(request)
	equal(t, "changes", changes, []string{"REMOVED 65001 10.0.0.2 true", "REMOVED 65002 10.0.0.3 true", "REMOVED 65002 false"})
	w.untilListed(keys[0])
}

func TestABadImportNamesTheRecordAndAppliesNothing(t *testing.T) {
	o := newPair(t).partner
	o.addPort(64501, addressOf(4))
	for words, file := range map[string][]byte{
		"10.0.0.5 belongs to AS64501": export(5),
		"AS65001: a name":             edit(export(3), "Member 1", `\u001b[2J`),
		"AS65002":                     edit(export(3), "10.0.0.3", "10.0.0.300"),
		"not an IX-F member export":   []byte("<html>"),
	} {
		refused(t, errOf(o.ImportMembers(t.Context(), &pb.ImportMembersRequest{File: file})), codes.InvalidArgument, words)
	}
	equal(t, "members", o.status().Members, 1)
}

// pages reads a list to its end.
func pages[Response interface{ GetNextPageToken() string }](read func(token string) (Response, error)) (all []Response) {
	for token := ""; len(all) == 0 || token != ""; token = all[len(all)-1].GetNextPageToken() {
		all = append(all, must(read(token)))
	}
	return all
}

func TestListsArePaged(t *testing.T) {
	o, ctx := newPair(t).partner, t.Context()
	o.importMembers(&pb.ImportMembersRequest{File: export(2400)})
	equal(t, "default page", len(must(o.ListMembers(ctx, &pb.ListMembersRequest{})).Members), 100)
	refused(t, errOf(o.ListMembers(ctx, &pb.ListMembersRequest{PageToken: "?"})), codes.InvalidArgument, "page token")

	var events []uint64
	for _, page := range pages(func(token string) (*pb.ListAuditEventsResponse, error) {
		return o.ListAuditEvents(ctx, &pb.ListAuditEventsRequest{PageSize: 800, PageToken: token})
	}) {
		equal(t, "page", len(page.Events), 800)
		for _, event := range page.Events {
			events = slices.Insert(events, 0, event.Id)
		}
	}
	equal(t, "events", []any{slices.IsSorted(events), len(slices.Compact(events))}, []any{true, 4800})

	ports := 0
	for _, page := range pages(func(token string) (*pb.ListPortsResponse, error) {
		return o.ListPorts(ctx, &pb.ListPortsRequest{PageSize: 5000, PageToken: token})
	}) {
		equal(t, "page", len(page.Ports), min(1000, 2400-ports))
		for _, port := range page.Ports {
			equal(t, "port", port.Addresses[0], addressOf(ports))
			ports++
		}
	}
	members := 0
	for _, page := range pages(func(token string) (*pb.ListMembersResponse, error) {
		page, err := o.ListMembers(ctx, &pb.ListMembersRequest{PageSize: 700, PageToken: token})
		must(o.DeleteMember(ctx, &pb.DeleteMemberRequest{Asn: page.Members[len(page.Members)-1].Asn}))
		return page, err
	}) {
		for _, member := range page.Members {
			equal(t, "member", member.Asn, uint32(65000+members))
			members++
		}
	}
	equal(t, "totals", []int{members, ports}, []int{2400, 2400})

	for index := range 5 {
		o.addUser(pb.Role_ROLE_READ_ONLY)
		o.enrol(addressOf(index), newKey())
	}
	equal(t, "pages of users", len(pages(func(token string) (*pb.ListUsersResponse, error) {
		return o.ListUsers(ctx, &pb.ListUsersRequest{PageSize: 2, PageToken: token})
	})), 3)
	equal(t, "pages of disputes", len(pages(func(token string) (*pb.ListDisputesResponse, error) {
		return o.ListDisputes(ctx, &pb.ListDisputesRequest{PageSize: 2, PageToken: token})
	})), 3)
}
