package server_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	pb "ixward/proto/go/registry/v1"
)

// variants is a method's empty request, and one for each field that could name AS64501 or something of its.
func variants(method protoreflect.MethodDescriptor, victim key) []proto.Message {
	text := protoreflect.ValueOfString
	aims := map[protoreflect.Name][]protoreflect.Value{
		"asn":      {protoreflect.ValueOfUint32(64501)},
		"peer_asn": {protoreflect.ValueOfUint32(64502)},
		"number":   {protoreflect.ValueOfUint64(1)},
		"address":  {text("192.0.2.1")},
		"email":    {text("noc@victim.example")},
		"key":      {protoreflect.ValueOfBytes(victim.Public[:])},
		"search":   {text("AS64501"), text("Network"), text("192.0.2.1"), text("198.51.100."), text("victim")},
		"down":     {protoreflect.ValueOfBool(true)},
		"ended":    {protoreflect.ValueOfBool(true)},
	}
	requests := []proto.Message{dynamicpb.NewMessage(method.Input())}
	for name, values := range aims {
		for _, value := range values {
			if field := method.Input().Fields().ByName(name); field != nil {
				request := dynamicpb.NewMessage(method.Input())
				request.Set(field, value)
				requests = append(requests, request)
			}
		}
	}
	return requests
}

func TestNoMethodGivesAMemberAdminAnotherMembersData(t *testing.T) {
	f, ctx := newFloor(t), t.Context()
	victim := f.ports[0]
	f.report(0, &pb.PortReport{Routes: 77777, RefusalsDigest: 1}, &pb.PortReport{Position: 1, Routes: 1})
	check(f.refuse(0, 0, 1, "198.51.100.0/25"))
	f.record(record(1, 1, "198.51.100.0/24"))
	slice := &pb.FilterSlice{Asn: 64501, Prefix: "198.51.100.0/24"}
	must(
		f.placement.RecordFleetStatus(
			ctx,
			&pb.RecordFleetStatusRequest{
				Status: &pb.FleetStatus{Instances: []*pb.FilterInstance{{Slices: []*pb.FilterSlice{slice}}}},
			},
		),
	)
	must(f.SetQuota(ctx, &pb.SetQuotaRequest{Quota: &pb.Quota{Asn: 64501, Rules: new(uint32(1))}}))
	must(f.ImportIrr(ctx, &pb.ImportIrrRequest{Asn: 64501, Files: [][]byte{bgpq4("198.51.100.0/24")}}))
	must(f.as(victim).RecordPathHealth(ctx, healthOf(64502, "fabric", 1)))
	must(f.PutMember(ctx, &pb.PutMemberRequest{Asn: 64501, Name: "Network of the victim"}))
	f.awaitDisputes("NAME 64501 true", "PREFIXES 64501 false")
	for email, asns := range map[string][]uint32{"noc@victim.example": {64501}, "noc@both.example": {64501, 64502}} {
		must(
			f.PutUser(
				ctx,
				&pb.PutUserRequest{User: &pb.User{Email: email, Role: pb.Role_ROLE_MEMBER_ADMIN, Asns: asns}},
			),
		)
	}
	neighbour, reader := f.dial(
		f.addUser(pb.Role_ROLE_MEMBER_ADMIN, 64502).certificate(),
	), f.dial(
		f.addUser(pb.Role_ROLE_READ_ONLY).certificate(),
	)
	ofVictim := regexp.MustCompile(`\b(64501|192\.0\.2\.1|198\.51\.100|victim|77777|77778)\b`)
	history := func() []*pb.AuditEvent {
		return must(f.ListAuditEvents(ctx, &pb.ListAuditEventsRequest{Asn: 64501})).Events
	}
	before := history()

	var shownToStaff []string
	for _, method := range everyMethod() {
		// Every member has the whole directory.
		if method.Name() == "WatchDirectory" {
			continue
		}
		for _, request := range variants(method, victim) {
			response, err := call(ctx, neighbour, method, request)
			if ofVictim.MatchString(fmt.Sprint(response)) ||
				status.Code(err) != codes.InvalidArgument && ofVictim.MatchString(fmt.Sprint(err)) {
				t.Errorf("%s {%v} gives: %v %v", method.Name(), request, response, err)
			}
			if response, _ := call(ctx, reader, method, request); ofVictim.MatchString(fmt.Sprint(response)) {
				shownToStaff = append(shownToStaff, string(method.Name()))
			}
		}
	}
	equal(t, "the other member's history", history(), before)
	// So there was something to find.
	equal(
		t,
		"shown to staff",
		slices.Compact(slices.Sorted(slices.Values(shownToStaff))),
		strings.Fields(`GetContract GetFleetStatus GetMember GetPort
		ListAuditEvents ListContracts ListDisputes ListMembers ListPathHealth ListPorts ListPrefixes
		ListQuotas ListRefusedRoutes ListSessions ListUsers`),
	)
}

func TestAMemberAdminManagesItsOwnUsers(t *testing.T) {
	o, ctx, port := newPair(t).partner, t.Context(), newKey()
	o.addPort(64501, "192.0.2.1")
	o.addPort(64502, "192.0.2.2")
	admin := o.as(o.addUser(pb.Role_ROLE_MEMBER_ADMIN, 64501))
	put := func(client pb.RegistryServiceClient, email string, role pb.Role, asns ...uint32) error {
		return errOf(client.PutUser(ctx, &pb.PutUserRequest{User: &pb.User{Email: email, Role: role, Asns: asns}}))
	}
	remove := func(email string) error { return errOf(admin.DeleteUser(ctx, &pb.DeleteUserRequest{Email: email})) }
	users := func(client pb.RegistryServiceClient) (found []string) {
		for _, user := range must(client.ListUsers(ctx, &pb.ListUsersRequest{Search: "@EXAMPLE"})).Users {
			found = append(found, fmt.Sprint(user.Email, user.Asns))
		}
		return found
	}
	const member = pb.Role_ROLE_MEMBER_ADMIN
	check(put(o, "reader@example.net", pb.Role_ROLE_READ_ONLY))
	check(put(o, "shared@example.net", member, 64502))
	for _, err := range []error{
		put(admin, "new@example.net", pb.Role_ROLE_OPERATOR_ADMIN),
		put(admin, "new@example.net", pb.Role_ROLE_READ_ONLY),
		put(admin, "new@example.net", member, 64501, 64502), put(admin, "reader@example.net", member, 64501),
		remove("reader@example.net"), remove("shared@example.net"), remove("nobody@example.net"),
	} {
		refused(t, err, codes.PermissionDenied, "")
	}
	check(put(admin, "New@example.net", member, 64501))
	check(put(admin, "shared@example.net", member, 64501))
	equal(t, "its own view", users(admin), []string{"new@example.net[64501]", "shared@example.net[64501]"})
	equal(
		t,
		"staff's view",
		users(o),
		[]string{"new@example.net[64501]", "reader@example.net[]", "shared@example.net[64501 64502]"},
	)
	check(remove("new@example.net"))
	check(remove("shared@example.net"))
	equal(t, "afterwards", users(o), []string{"reader@example.net[]", "shared@example.net[64502]"})
	var actions []string
	for _, event := range must(admin.ListAuditEvents(ctx, &pb.ListAuditEventsRequest{Search: "Shared@"})).Events {
		actions = append(actions, event.Action)
	}
	equal(t, "its history", actions, []string{"user.remove", "user.put"})

	o.enrol("192.0.2.2", port)
	must(
		admin.PutUser(
			ctx,
			&pb.PutUserRequest{User: &pb.User{Key: port.Public[:], Role: member, Asns: []uint32{64501}}},
		),
	)
	equal(
		t,
		"another's port still deletes its history",
		errOf(o.as(port).DeletePathHealth(ctx, &pb.DeletePathHealthRequest{})),
		nil,
	)

	o.sql(
		"INSERT INTO users SELECT n || '@many.example', $1, '{64501}' FROM generate_series(1, 100) AS n",
		int32(member),
	)
	o.sql("UPDATE state SET revision = DEFAULT")
	refused(t, put(admin, "new@example.net", member, 64501), codes.ResourceExhausted, "only the operator")
	check(put(o, "new@example.net", member, 64501))
}

func TestMembersAreFoundByAnythingOfTheirs(t *testing.T) {
	o := newPair(t).partner
	o.importMembers(&pb.ImportMembersRequest{File: export(12)})
	for search, total := range map[string]int{
		"": 12, "MEMBER 1": 3, "AS65003": 1, "10.0.0.12": 1, "2001:DB8:0::1:B": 1, "02-00-00-00-00-0A": 1,
		".*": 0,
	} {
		found := must(o.ListMembers(t.Context(), &pb.ListMembersRequest{Search: search, PageSize: 2}))
		equal(
			t,
			search,
			[]any{found.Total, len(found.Members), found.NextPageToken != ""},
			[]any{total, min(total, 2), total > 2},
		)
	}
}
