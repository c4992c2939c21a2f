package main

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/registry/v1"
	routespb "ixward/proto/go/routes/v1"
)

// page is the default size, which the portal's lists do not exceed.
const page = 100

// call is one that a page makes, with the number of things that it must find.
type call struct {
	name  string
	want  int
	count func() (int, error)
}

type method[In, Out any] func(context.Context, In, ...grpc.CallOption) (Out, error)

// of makes calls to one method. count says how many things an answer has.
func of[In, Out any](
	ctx context.Context,
	name string,
	invoke method[In, Out],
	count func(Out) int,
) func(string, In, int) call {
	return func(variant string, request In, want int) call {
		return call{name + " " + variant, want, func() (int, error) {
			response, err := invoke(ctx, request)
			if err != nil {
				return 0, err
			}
			return count(response), nil
		}}
	}
}

// rowsOf is of, for a method whose answer begins with a list.
func rowsOf[In any, Out proto.Message](e *exchange, name string, invoke method[In, Out]) func(string, In, int) call {
	return of(e.ctx, name, invoke, func(response Out) int {
		message := response.ProtoReflect()
		return message.Get(message.Descriptor().Fields().Get(0)).List().Len()
	})
}

func (e *exchange) calls() []call {
	staff, member := e.signIn(staffEmail), e.signIn(memberEmail)
	return slices.Concat(e.staffCalls(staff), e.routeCalls(staff), e.memberCalls(member))
}

func (e *exchange) staffCalls(client pb.RegistryServiceClient) []call {
	last := fmt.Sprint("AS", asnOf(members-1))
	who := of(e.ctx, "WhoAmI", client.WhoAmI, func(r *pb.WhoAmIResponse) int { return int(r.User.Role) })
	status := of(e.ctx, "GetStatus", client.GetStatus, func(r *pb.GetStatusResponse) int { return int(r.ListedPorts) })
	list := of(e.ctx, "ListMembers", client.ListMembers, func(r *pb.ListMembersResponse) int { return int(r.Total) })
	member := of(e.ctx, "GetMember", client.GetMember, func(r *pb.GetMemberResponse) int { return len(r.Member.Ports) })
	prefixes := rowsOf(e, "ListPrefixes", client.ListPrefixes)
	disputes := rowsOf(e, "ListDisputes", client.ListDisputes)
	hosts := of(
		e.ctx,
		"GetFilterFleet",
		client.GetFilterFleet,
		func(r *pb.GetFilterFleetResponse) int { return len(r.Fleet.Hosts) },
	)
	fleet := of(
		e.ctx,
		"GetFleetStatus",
		client.GetFleetStatus,
		func(r *pb.GetFleetStatusResponse) int { return len(r.Status.GetInstances()) },
	)
	running := rowsOf(e, "ListContracts", client.ListContracts)
	contract := of(
		e.ctx,
		"GetContract",
		client.GetContract,
		func(r *pb.GetContractResponse) int { return int(r.Contract.Record.Rules) },
	)
	quotas := rowsOf(e, "ListQuotas", client.ListQuotas)
	splitbox := of(
		e.ctx,
		"GetSplitboxHosts",
		client.GetSplitboxHosts,
		func(r *pb.GetSplitboxHostsResponse) int { return len(r.Hosts) },
	)
	history := rowsOf(e, "ListPathHealth", client.ListPathHealth)
	users := rowsOf(e, "ListUsers", client.ListUsers)
	audit := rowsOf(e, "ListAuditEvents", client.ListAuditEvents)
	return []call{
		who("", &pb.WhoAmIRequest{}, int(pb.Role_ROLE_OPERATOR_ADMIN)),
		status("", &pb.GetStatusRequest{}, members),
		list("", &pb.ListMembersRequest{}, members),
		list("by name", &pb.ListMembersRequest{Search: "network 239"}, 11),
		list("by AS", &pb.ListMembersRequest{Search: last}, 1),
		member("", &pb.GetMemberRequest{Asn: asnOf(0)}, 1),
		prefixes("of the largest member", &pb.ListPrefixesRequest{Asn: asnOf(0)}, page),
		disputes("", &pb.ListDisputesRequest{}, 0),
		hosts("", &pb.GetFilterFleetRequest{}, instances),
		fleet("", &pb.GetFleetStatusRequest{}, instances),
		running("", &pb.ListContractsRequest{}, page),
		running("by prefix", &pb.ListContractsRequest{Search: prefixOf(0)}, 1),
		contract("", &pb.GetContractRequest{Number: 1}, 10),
		quotas("", &pb.ListQuotasRequest{}, 1),
		splitbox("", &pb.GetSplitboxHostsRequest{}, 0),
		history("", &pb.ListPathHealthRequest{}, page),
		history("for a chart", &pb.ListPathHealthRequest{Asn: asnOf(0), PeerAsn: 64500, PageSize: 1000}, 1000),
		history("with alarms, finding none", &pb.ListPathHealthRequest{Alarmed: true}, 0),
		users("", &pb.ListUsersRequest{}, page),
		users("by address", &pb.ListUsersRequest{Search: "@2399."}, 1),
		audit("", &pb.ListAuditEventsRequest{}, page),
		audit("by text, finding none", &pb.ListAuditEventsRequest{Search: "key.revoke"}, 0),
	}
}

func (e *exchange) routeCalls(client pb.RegistryServiceClient) []call {
	sessions := rowsOf(e, "ListSessions", client.ListSessions)
	totals := of(
		e.ctx,
		"ListSessions",
		client.ListSessions,
		func(r *pb.ListSessionsResponse) int { return int(r.Routes) },
	)
	refused := rowsOf(e, "ListRefusedRoutes", client.ListRefusedRoutes)
	second := must(client.ListRefusedRoutes(e.ctx, &pb.ListRefusedRoutesRequest{Asn: asnOf(members - 2)})).NextPageToken
	return []call{
		totals("", &pb.ListSessionsRequest{}, routes),
		sessions("that are down", &pb.ListSessionsRequest{Down: true}, 1),
		sessions("by address", &pb.ListSessionsRequest{Search: addressOf(members - 1)}, 1),
		refused("", &pb.ListRefusedRoutesRequest{}, page),
		refused("near the end", &pb.ListRefusedRoutesRequest{PageToken: second}, page),
		refused("by address", &pb.ListRefusedRoutesRequest{Search: "16.0.2.1"}, 1),
		refused("by the start of a prefix", &pb.ListRefusedRoutesRequest{Search: "20."}, page),
		refused("by origin", &pb.ListRefusedRoutesRequest{Search: "AS100000"}, 5),
		refused("by a name that all have", &pb.ListRefusedRoutesRequest{Search: "network"}, page),
		refused("by the last name", &pb.ListRefusedRoutesRequest{Search: "network 2399"}, page),
		refused("by text, finding none", &pb.ListRefusedRoutesRequest{Search: "none"}, 0),
		refused(
			"by reason, finding none",
			&pb.ListRefusedRoutesRequest{Reason: routespb.Reason_REASON_RPKI_INVALID},
			0,
		),
	}
}

func (e *exchange) memberCalls(client pb.RegistryServiceClient) []call {
	const own = "as a member admin"
	audit := rowsOf(e, "ListAuditEvents", client.ListAuditEvents)
	return []call{
		rowsOf(e, "ListMembers", client.ListMembers)(own, &pb.ListMembersRequest{}, 1),
		rowsOf(e, "ListSessions", client.ListSessions)(own, &pb.ListSessionsRequest{}, 1),
		rowsOf(e, "ListUsers", client.ListUsers)(own, &pb.ListUsersRequest{}, 1),
		rowsOf(e, "ListRefusedRoutes", client.ListRefusedRoutes)(own, &pb.ListRefusedRoutesRequest{}, page),
		rowsOf(e, "ListContracts", client.ListContracts)(own, &pb.ListContractsRequest{}, 1+contracts/members),
		audit(own, &pb.ListAuditEventsRequest{Search: "prefixes.irr"}, events/members),
	}
}
