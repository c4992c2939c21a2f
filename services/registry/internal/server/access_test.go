package server_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/config"
)

func everyMethod() (methods []protoreflect.MethodDescriptor) {
	protoregistry.GlobalFiles.RangeFilesByPackage("ixward.registry.v1", func(file protoreflect.FileDescriptor) bool {
		for s := range file.Services().Len() {
			service := file.Services().Get(s)
			for m := range service.Methods().Len() {
				methods = append(methods, service.Methods().Get(m))
			}
		}
		return true
	})
	return methods
}

// call gives a method's first answer. Unless the method streams it waits for the status too, as a generated client
// does: net/http sends that only once the handler has returned, and so given its places back.
func call(ctx context.Context, conn *grpc.ClientConn, method protoreflect.MethodDescriptor, request proto.Message) (proto.Message, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	kind := &grpc.StreamDesc{ServerStreams: method.IsStreamingServer()}
	stream := must(conn.NewStream(ctx, kind, fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name())))
	_ = stream.SendMsg(request) // A refusal can come first, and RecvMsg reports it.
	response := dynamicpb.NewMessage(method.Output())
	return response, stream.RecvMsg(response)
}

func TestEveryMethodRefusesThoseItShould(t *testing.T) {
	people := newIssuer(t)
	p := newPair(t)
	o := p.partner
	o.useIssuer(people)
	w := p.start()
	placement, host := newKey(), newKey()
	must(p.exchange.SetFilterFleet(t.Context(), fleetOf(placement, host, 1)))
	victim, neighbour, revoked := p.join(64501, "192.0.2.1"), p.join(64502, "192.0.2.2"), p.join(64503, "192.0.2.3")
	o.revoke(revoked)
	w.untilListed(victim, neighbour)
	for email, user := range map[string]*pb.User{
		"reader@example.net":    {Role: pb.Role_ROLE_READ_ONLY},
		"neighbour@example.net": {Role: pb.Role_ROLE_MEMBER_ADMIN, Asns: []uint32{64502}},
	} {
		user.Email = email
		must(o.PutUser(t.Context(), &pb.PutUserRequest{User: user}))
	}
	ctx := o.ctx()
	type caller struct {
		name string
		conn *grpc.ClientConn
		ctx  context.Context
	}
	callers := []caller{
		{"nobody", o.dial(), ctx},
		{"stranger", o.dial(newKey().certificate()), ctx},
		{"stranger", o.dial(), people.signIn(ctx, "stranger@example.net", nil)},
		{"stranger", o.dial(revoked.certificate()), ctx},
		{"stranger", o.dial(p.exchange.admin.certificate()), ctx},
		{"neighbour-key", o.dial(neighbour.certificate()), ctx},
		{"neighbour-admin", o.dial(o.addUser(pb.Role_ROLE_MEMBER_ADMIN, 64502).certificate()), ctx},
		{"neighbour-admin", o.dial(), people.signIn(ctx, "Neighbour@example.net", nil)},
		{"reader", o.dial(o.addUser(pb.Role_ROLE_READ_ONLY).certificate()), ctx},
		{"reader", o.dial(), people.signIn(ctx, "reader@example.net", nil)},
		{"server", o.dial(p.exchange.routeServer.certificate()), ctx},
		{"own-server", o.dial(o.routeServer.certificate()), ctx},
		{"placement", o.dial(placement.certificate()), ctx},
		{"host", o.dial(host.certificate()), ctx},
		{"controller", o.dial(issue(&o.ca, "ixward-controller")), ctx},
		{"exchange", o.dial(p.exchange.root.certificate()), ctx},
	}
	// Each request is aimed at the victim. Those named get past the rules, though the request may fail for another reason.
	const address, watchers, users = "192.0.2.1", "neighbour-key neighbour-admin reader server own-server placement host", "neighbour-admin reader"
	expectations := map[protoreflect.Name]struct {
		request  proto.Message
		admitted string
	}{
		"PutMember":            {&pb.PutMemberRequest{Asn: 64501}, ""},
		"GetMember":            {&pb.GetMemberRequest{Asn: 64501}, "reader"},
		"ListMembers":          {&pb.ListMembersRequest{}, users},
		"DeleteMember":         {&pb.DeleteMemberRequest{Asn: 64501}, ""},
		"PutPort":              {&pb.PutPortRequest{Asn: 64501, Addresses: []string{"192.0.2.9"}}, ""},
		"GetPort":              {&pb.GetPortRequest{Address: address}, "reader"},
		"ListPorts":            {&pb.ListPortsRequest{}, users},
		"DeletePort":           {&pb.DeletePortRequest{Address: address}, ""},
		"ImportMembers":        {&pb.ImportMembersRequest{File: export(3)}, ""},
		"ImportIrr":            {&pb.ImportIrrRequest{Asn: 64501, Files: [][]byte{bgpq4("10.0.0.0/8")}}, ""},
		"ImportRoas":           {&pb.ImportRoasRequest{}, ""},
		"ListPrefixes":         {&pb.ListPrefixesRequest{Asn: 64501}, "reader"},
		"CreateToken":          {&pb.CreateTokenRequest{Address: address}, ""},
		"Enrol":                {&pb.EnrolRequest{Token: "partner-guess"}, ""},
		"GetEnrolment":         {&pb.GetEnrolmentRequest{}, "neighbour-key"},
		"RotateKey":            {victim.rotationTo(newKey()), "neighbour-key"},
		"RevokeKey":            {&pb.RevokeKeyRequest{Target: &pb.RevokeKeyRequest_Key{Key: victim.Public[:]}}, ""},
		"PutUser":              {&pb.PutUserRequest{User: &pb.User{Email: "stranger@example.net", Role: pb.Role_ROLE_OPERATOR_ADMIN}}, ""},
		"ListUsers":            {&pb.ListUsersRequest{}, users},
		"DeleteUser":           {&pb.DeleteUserRequest{Email: "reader@example.net"}, ""},
		"WhoAmI":               {&pb.WhoAmIRequest{}, watchers + " stranger controller exchange"},
		"ListAuditEvents":      {&pb.ListAuditEventsRequest{}, users},
		"WatchDirectory":       {&pb.WatchDirectoryRequest{Protocol: 1}, watchers},
		"OfferDirectory":       {&pb.OfferDirectoryRequest{Directory: w.signed}, watchers},
		"ListDisputes":         {&pb.ListDisputesRequest{}, users},
		"SetRouteServer":       {&pb.SetRouteServerRequest{}, ""},
		"DeleteRouteServer":    {&pb.DeleteRouteServerRequest{}, ""},
		"ReplaceRouteServers":  {&pb.ReplaceRouteServersRequest{}, "controller"},
		"UpdateMember":         {&pb.UpdateMemberRequest{Asn: 64501, Gateway: new(true)}, ""},
		"SetClassic":           {&pb.SetClassicRequest{Address: address}, ""},
		"GetStatus":            {&pb.GetStatusRequest{}, watchers},
		"SetFilterFleet":       {&pb.SetFilterFleetRequest{}, "controller"},
		"GetFilterFleet":       {&pb.GetFilterFleetRequest{}, "reader controller"},
		"RecordContracts":      {&pb.RecordContractsRequest{}, "placement"},
		"ListContracts":        {&pb.ListContractsRequest{}, users},
		"GetContract":          {&pb.GetContractRequest{}, users},
		"StopContract":         {&pb.StopContractRequest{}, ""},
		"ResumeContract":       {&pb.ResumeContractRequest{}, ""},
		"SetQuota":             {&pb.SetQuotaRequest{}, ""},
		"DeleteQuota":          {&pb.DeleteQuotaRequest{}, ""},
		"ListQuotas":           {&pb.ListQuotasRequest{}, users},
		"WatchAdmission":       {&pb.WatchAdmissionRequest{}, "placement"},
		"SetSplitboxHosts":     {&pb.SetSplitboxHostsRequest{}, "controller"},
		"GetSplitboxHosts":     {&pb.GetSplitboxHostsRequest{}, "reader controller"},
		"SetSurelinkEndpoints": {&pb.SetSurelinkEndpointsRequest{}, "neighbour-key"},
		"RecordPathHealth":     {&pb.RecordPathHealthRequest{}, "neighbour-key"},
		"ListPathHealth":       {&pb.ListPathHealthRequest{}, users},
		"DeletePathHealth":     {&pb.DeletePathHealthRequest{Asn: 64501}, ""},
		"RecordSessions":       {&pb.RecordSessionsRequest{}, "own-server"},
		"RecordRefusals":       {&pb.RecordRefusalsRequest{}, "own-server"},
		"ListSessions":         {&pb.ListSessionsRequest{Asn: 64501}, "reader"},
		"ListRefusedRoutes":    {&pb.ListRefusedRoutesRequest{Asn: 64501}, "reader"},
		"RecordFleetStatus":    {&pb.RecordFleetStatusRequest{}, "placement"},
		"GetFleetStatus":       {&pb.GetFleetStatusRequest{}, "reader"},
		"Follow":               {&pb.FollowRequest{}, "exchange"},
		"Sync":                 {&pb.SyncRequest{}, "exchange"},
		"Sign":                 {&pb.SignRequest{}, "exchange"},
	}
	must(o.as(victim).RecordPathHealth(ctx, healthOf(64502, "fabric", 1)))
	p.watch(o).untilListed(victim, neighbour)
	before := len(o.events())
	equal(t, "methods", len(everyMethod()), len(expectations))
	for _, method := range everyMethod() {
		expected, ok := expectations[method.Name()]
		if !ok {
			t.Fatalf("%s has no expectation", method.Name())
		}
		for _, who := range callers {
			response, err := call(who.ctx, who.conn, method, expected.request)
			want := []codes.Code{codes.PermissionDenied}
			if who.name == "nobody" {
				want = []codes.Code{codes.Unauthenticated}
			} else if slices.Contains(strings.Fields(expected.admitted), who.name) {
				want = []codes.Code{codes.OK, codes.InvalidArgument, codes.FailedPrecondition}
			}
			if !slices.Contains(want, status.Code(err)) {
				t.Errorf("%s by %s: got %v, want one of %v", method.Name(), who.name, err, want)
			}
			if text := fmt.Sprint(response); strings.HasPrefix(who.name, "neighbour") && method.Name() != "WatchDirectory" && strings.Contains(text, "64501") {
				t.Errorf("%s shows %s another member: %s", method.Name(), who.name, text)
			}
		}
	}
	equal(t, "audit events", len(o.events()), before)
	refused(t, errOf(pb.NewPeerServiceClient(p.exchange.dial(p.exchange.root.certificate())).Sign(ctx, &pb.SignRequest{})), codes.PermissionDenied, "")
}

func (o *operator) useIssuer(people issuer) {
	o.stop()
	writePEM(o.path("issuer.crt"), "CERTIFICATE", people.Certificate().Raw)
	o.config.OIDC = config.OIDC{Issuer: people.URL, Audience: "ixward", CA: o.path("issuer.crt")}
	o.start()
}

func TestAMemberAdminManagesItsOwnKeys(t *testing.T) {
	o := newPair(t).partner
	o.addPort(64501, "192.0.2.1")
	o.addPort(64502, "192.0.2.2")
	ctx, admin, agent := t.Context(), o.as(o.addUser(pb.Role_ROLE_MEMBER_ADMIN, 64501)), newKey()
	token := must(admin.CreateToken(ctx, &pb.CreateTokenRequest{Address: "192.0.2.1"})).Token
	must(o.as(agent).Enrol(ctx, &pb.EnrolRequest{Token: token}))
	revoke := func(address string) (*pb.RevokeKeyResponse, error) {
		return admin.RevokeKey(ctx, &pb.RevokeKeyRequest{Target: &pb.RevokeKeyRequest_Address{Address: address}})
	}
	equal(t, "revoked", must(revoke("192.0.2.1")).Keys, [][]byte{agent.Public[:]})
	refused(t, errOf(revoke("192.0.2.2")), codes.PermissionDenied, "")
	refused(t, errOf(revoke("192.0.2.99")), codes.PermissionDenied, "")
	refused(t, errOf(admin.ListPorts(ctx, &pb.ListPortsRequest{Asn: 64502})), codes.PermissionDenied, "")
	refused(t, errOf(admin.ListAuditEvents(ctx, &pb.ListAuditEventsRequest{Asn: 64502})), codes.PermissionDenied, "")
}

func TestTheForwardedHeaderCountsOnlyFromTheProxy(t *testing.T) {
	o := newPair(t).partner
	stranger, otherCA := newKey(), issue(nil, "ca")
	admin, proxy := forwardedHeader(o.admin.certificate()), issue(&o.ca, "ixward-envoy")
	for name, c := range map[string]struct {
		certificate   []tls.Certificate
		header, actor string
	}{
		"from the proxy":           {[]tls.Certificate{proxy}, admin + ";URI=spiffe://x", "key " + o.admin.Public.String()},
		"the controller by proxy":  {[]tls.Certificate{proxy}, forwardedHeader(issue(&o.ca, "ixward-controller")), "controller"},
		"a controller of other CA": {[]tls.Certificate{proxy}, forwardedHeader(issue(&otherCA, "ixward-controller")), ""},
		"smuggled in a name":       {[]tls.Certificate{proxy}, forwardedHeader(stranger.certificate()) + ";URI=x," + admin, "key " + stranger.Public.String()},
		"the proxy alone":          {[]tls.Certificate{proxy}, "", ""},
		"with no certificate":      {nil, admin, ""},
		"from a key":               {[]tls.Certificate{stranger.certificate()}, admin, "key " + stranger.Public.String()},
		"from the controller":      {[]tls.Certificate{issue(&o.ca, "ixward-controller")}, admin, "controller"},
		"from another name":        {[]tls.Certificate{issue(&o.ca, "registry")}, admin, ""},
	} {
		who, err := pb.NewRegistryServiceClient(o.dial(c.certificate...)).WhoAmI(withHeader(t.Context(), "x-forwarded-client-cert", c.header), &pb.WhoAmIRequest{})
		if equal(t, name, who.GetActor(), c.actor); c.actor == "" {
			refused(t, err, codes.Unauthenticated, "")
		}
	}
}

func TestAProxyWithAnOutdatedCertificateIsMadeToDialAgain(t *testing.T) {
	o := newPair(t).partner
	otherCA := issue(nil, "ca")
	var dials atomic.Int32
	settings := o.tls()
	settings.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if dials.Add(1) == 1 {
			return new(issue(&otherCA, "ixward-envoy")), nil
		}
		return new(issue(&o.ca, "ixward-envoy")), nil
	}
	proxy := must(grpc.NewClient("passthrough:///"+o.config.Listen, grpc.WithTransportCredentials(credentials.NewTLS(settings))))
	defer proxy.Close()
	call := func() (*pb.WhoAmIResponse, error) {
		ctx := withHeader(o.ctx(), "x-forwarded-client-cert", forwardedHeader(o.admin.certificate()))
		return pb.NewRegistryServiceClient(proxy).WhoAmI(ctx, &pb.WhoAmIRequest{})
	}
	refused(t, errOf(call()), codes.Unavailable, "the proxy's certificate")
	eventually(t, "the admin is known", func() bool {
		who, _ := call()
		return who.GetActor() == "key "+o.admin.Public.String()
	})
}

func TestIDTokens(t *testing.T) {
	people := newIssuer(t)
	o := newPair(t).partner
	o.useIssuer(people)
	// The admin's key must not make up for a bad token.
	ctx, client := o.ctx(), o.RegistryServiceClient
	who := must(client.WhoAmI(people.signIn(ctx, "noc@Example.net", nil), &pb.WhoAmIRequest{}))
	equal(t, "user", []any{who.User.Email, who.User.Role}, []any{"noc@example.net", pb.Role_ROLE_OPERATOR_ADMIN})
	for _, claims := range []map[string]any{{"aud": "other"}, {"iss": "https://other.example"}, {"exp": 1}, {"email_verified": false}, {"email": "controller"}} {
		refused(t, errOf(client.WhoAmI(people.signIn(ctx, "noc@example.net", claims), &pb.WhoAmIRequest{})), codes.Unauthenticated, "ID token")
	}
	forger := issuer{people.Server, newIssuer(t).key}
	refused(t, errOf(client.WhoAmI(forger.signIn(ctx, "noc@example.net", nil), &pb.WhoAmIRequest{})), codes.Unauthenticated, "signature")

	must(o.PutUser(ctx, &pb.PutUserRequest{User: &pb.User{Email: "reader@example.net", Role: pb.Role_ROLE_READ_ONLY}}))
	removed := openStream(people.signIn(ctx, "reader@example.net", nil), client)
	must(o.DeleteUser(ctx, &pb.DeleteUserRequest{Email: "Reader@example.net"}))
	refused(t, endOf(removed), codes.PermissionDenied, "reader@example.net")

	brief := people.signIn(ctx, "noc@example.net", map[string]any{"exp": time.Now().Add(2 * time.Second).Unix()})
	refused(t, endOf(must(client.WatchDirectory(brief, &pb.WatchDirectoryRequest{Protocol: 1}))), codes.Unauthenticated, "expired")
}
