package server_test

import (
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	pb "ixward/proto/go/registry/v1"
)

func TestARemovedAdminCannotFinishACallThatItBegan(t *testing.T) {
	o, ctx := newPair(t).partner, t.Context()
	o.addPort(64501, "192.0.2.1")
	admin := o.addUser(pb.Role_ROLE_MEMBER_ADMIN, 64501)
	conn := o.dial(admin.certificate())
	slow := must(conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, pb.RegistryService_PutUser_FullMethodName))
	// A later call on the same connection gives the first one's headers time to be admitted.
	must(pb.NewRegistryServiceClient(conn).ListUsers(ctx, &pb.ListUsersRequest{}))
	must(o.DeleteUser(ctx, &pb.DeleteUserRequest{Key: admin.Public[:]}))

	_ = slow.SendMsg(&pb.PutUserRequest{User: &pb.User{Key: admin.Public[:], Role: pb.Role_ROLE_MEMBER_ADMIN, Asns: []uint32{64501}}})
	check(slow.CloseSend())
	refused(t, slow.RecvMsg(&pb.PutUserResponse{}), codes.PermissionDenied, "")
	equal(t, "users", len(must(o.ListUsers(ctx, &pb.ListUsersRequest{Asn: 64501})).Users), 0)
}

func TestAMembersAdminsGoWithIt(t *testing.T) {
	o, ctx := newPair(t).partner, t.Context()
	o.addPort(64501, "192.0.2.1")
	o.addPort(64502, "192.0.2.2")
	only, both := o.as(o.addUser(pb.Role_ROLE_MEMBER_ADMIN, 64501)), o.as(o.addUser(pb.Role_ROLE_MEMBER_ADMIN, 64501, 64502))

	must(o.DeleteMember(ctx, &pb.DeleteMemberRequest{Asn: 64501}))
	o.addPort(64501, "192.0.2.1")

	refused(t, errOf(only.ListPorts(ctx, &pb.ListPortsRequest{})), codes.PermissionDenied, "may not make this call")
	equal(t, "what the other keeps", must(both.WhoAmI(ctx, &pb.WhoAmIRequest{})).User.Asns, []uint32{64502})
}

func TestAMembersAdminsShareAPace(t *testing.T) {
	o, ctx := newPair(t).partner, t.Context()
	o.addPort(64501, "192.0.2.1")
	o.addPort(64502, "192.0.2.2")
	admin := func(asn uint32) pb.RegistryServiceClient { return o.as(o.addUser(pb.Role_ROLE_MEMBER_ADMIN, asn)) }
	admins, neighbour := []pb.RegistryServiceClient{admin(64501), admin(64501)}, admin(64502)

	var err error
	for turn := 0; err == nil && turn < 300; turn++ {
		_, err = admins[turn%2].CreateToken(ctx, &pb.CreateTokenRequest{Address: "192.0.2.1"})
	}
	refused(t, err, codes.ResourceExhausted, "a member's admins can make 200")
	must(neighbour.CreateToken(ctx, &pb.CreateTokenRequest{Address: "192.0.2.2"}))
}
