package api

import (
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionalphapb "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"
	"google.golang.org/grpc/status"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/identity"
	"ixward/services/registry/internal/link"
	"ixward/services/registry/internal/store"
)

// kinds is a set of kinds of caller.
type kinds uint16

const (
	anyone kinds = 1 << iota
	identified
	anyKey
	operatorAdmin
	readOnly
	memberAdmin
	// A key that is enrolled here, and not revoked.
	enrolledKey
	// A key that was replaced here, and not revoked.
	replacedKey
	// A member key in the directory that is not revoked, replaced or removed. A restored registry may not have it enrolled.
	listedKey
	routeServer
	// A route server of this operator, in the directory.
	ownServer
	controller
	exchange
	// Placement's key, a filter host's or a SplitBox host's, in the directory or on its way there.
	hostKey
	// Placement's key in the directory.
	placement

	admins   = operatorAdmin | memberAdmin
	users    = admins | readOnly
	watchers = users | enrolledKey | listedKey | routeServer | hostKey
	// Any other caller is a stranger.
	known = watchers | controller | exchange
)

// The limits on a request's size.
const (
	small    = 64 << 10
	medium   = 1 << 20
	report   = 2 << 20
	offer    = directory.MaxBytes + small
	fromPeer = link.MaxMessageBytes
	upload   = 256 << 20
)

type rule struct {
	callers  kinds
	maxBytes int
}

// rules says who may call what. A method that is in neither table is refused. The handlers keep member admins to their
// own ASNs.
var rules = map[string]rule{
	pb.RegistryService_PutMember_FullMethodName:           {operatorAdmin, small},
	pb.RegistryService_UpdateMember_FullMethodName:        {operatorAdmin, small},
	pb.RegistryService_GetMember_FullMethodName:           {users, small},
	pb.RegistryService_ListMembers_FullMethodName:         {users, small},
	pb.RegistryService_DeleteMember_FullMethodName:        {operatorAdmin, small},
	pb.RegistryService_PutPort_FullMethodName:             {operatorAdmin, small},
	pb.RegistryService_SetClassic_FullMethodName:          {operatorAdmin, small},
	pb.RegistryService_GetPort_FullMethodName:             {users, small},
	pb.RegistryService_ListPorts_FullMethodName:           {users, small},
	pb.RegistryService_DeletePort_FullMethodName:          {operatorAdmin, small},
	pb.RegistryService_ImportMembers_FullMethodName:       {operatorAdmin, upload},
	pb.RegistryService_ImportIrr_FullMethodName:           {operatorAdmin, upload},
	pb.RegistryService_ImportRoas_FullMethodName:          {operatorAdmin, upload},
	pb.RegistryService_ListPrefixes_FullMethodName:        {users, small},
	pb.RegistryService_CreateToken_FullMethodName:         {admins, small},
	pb.RegistryService_Enrol_FullMethodName:               {anyKey, small},
	pb.RegistryService_GetEnrolment_FullMethodName:        {enrolledKey, small},
	pb.RegistryService_RotateKey_FullMethodName:           {enrolledKey | replacedKey, small},
	pb.RegistryService_RevokeKey_FullMethodName:           {admins, small},
	pb.RegistryService_PutUser_FullMethodName:             {admins, small},
	pb.RegistryService_ListUsers_FullMethodName:           {users, small},
	pb.RegistryService_DeleteUser_FullMethodName:          {admins, small},
	pb.RegistryService_WhoAmI_FullMethodName:              {identified, small},
	pb.RegistryService_ListAuditEvents_FullMethodName:     {users, small},
	pb.RegistryService_WatchDirectory_FullMethodName:      {watchers, small},
	pb.RegistryService_OfferDirectory_FullMethodName:      {watchers, offer},
	pb.RegistryService_ListDisputes_FullMethodName:        {users, small},
	pb.RegistryService_SetRouteServer_FullMethodName:      {operatorAdmin, small},
	pb.RegistryService_DeleteRouteServer_FullMethodName:   {operatorAdmin, small},
	pb.RegistryService_ReplaceRouteServers_FullMethodName: {operatorAdmin | controller, small},
	pb.RegistryService_GetStatus_FullMethodName:           {watchers, small},

	pb.RegistryService_RecordSessions_FullMethodName:    {ownServer, report},
	pb.RegistryService_RecordRefusals_FullMethodName:    {ownServer, report},
	pb.RegistryService_ListSessions_FullMethodName:      {users, small},
	pb.RegistryService_ListRefusedRoutes_FullMethodName: {users, small},

	pb.RegistryService_SetSplitboxHosts_FullMethodName: {operatorAdmin | controller, medium},
	pb.RegistryService_GetSplitboxHosts_FullMethodName: {operatorAdmin | readOnly | controller, small},

	pb.RegistryService_SetSurelinkEndpoints_FullMethodName: {enrolledKey, small},
	pb.RegistryService_RecordPathHealth_FullMethodName:     {enrolledKey, small},
	pb.RegistryService_ListPathHealth_FullMethodName:       {users, small},
	pb.RegistryService_DeletePathHealth_FullMethodName:     {admins | enrolledKey, small},

	pb.PeerService_Follow_FullMethodName: {exchange, small},
	pb.PeerService_Sync_FullMethodName:   {exchange, fromPeer},
	pb.PeerService_Sign_FullMethodName:   {exchange, offer},

	healthpb.Health_Check_FullMethodName:                                   {anyone, small},
	healthpb.Health_List_FullMethodName:                                    {anyone, small},
	healthpb.Health_Watch_FullMethodName:                                   {anyone, small},
	reflectionpb.ServerReflection_ServerReflectionInfo_FullMethodName:      {anyone, small},
	reflectionalphapb.ServerReflection_ServerReflectionInfo_FullMethodName: {anyone, small},
}

// filterRules is the same for the methods that only the exchange's registry has.
var filterRules = map[string]rule{
	pb.RegistryService_SetFilterFleet_FullMethodName:  {operatorAdmin | controller, medium},
	pb.RegistryService_GetFilterFleet_FullMethodName:  {operatorAdmin | readOnly | controller, small},
	pb.RegistryService_RecordContracts_FullMethodName: {placement, medium},
	pb.RegistryService_ListContracts_FullMethodName:   {users, small},
	pb.RegistryService_GetContract_FullMethodName:     {users, small},
	pb.RegistryService_StopContract_FullMethodName:    {operatorAdmin, small},
	pb.RegistryService_ResumeContract_FullMethodName:  {operatorAdmin, small},
	pb.RegistryService_SetQuota_FullMethodName:        {operatorAdmin, small},
	pb.RegistryService_DeleteQuota_FullMethodName:     {operatorAdmin, small},
	pb.RegistryService_ListQuotas_FullMethodName:      {users, small},
	pb.RegistryService_WatchAdmission_FullMethodName:  {placement, small},

	pb.RegistryService_RecordFleetStatus_FullMethodName: {placement, report},
	pb.RegistryService_GetFleetStatus_FullMethodName:    {operatorAdmin | readOnly, small},
}

var roleKinds = map[pb.Role]kinds{
	pb.Role_ROLE_OPERATOR_ADMIN: operatorAdmin,
	pb.Role_ROLE_MEMBER_ADMIN:   memberAdmin,
	pb.Role_ROLE_READ_ONLY:      readOnly,
}

// caller is who made a call, and what it is to this registry.
type caller struct {
	identity.Identity
	store.User
	kinds kinds
	// What the method asks for.
	needs       kinds
	successions []*directorypb.SignedStatement
}

func (c caller) allowed() bool { return c.kinds&c.needs != 0 }

func (c caller) checkExpiry() error {
	if !c.Expires.IsZero() && time.Now().After(c.Expires) {
		return status.Error(codes.Unauthenticated, "the ID token has expired")
	}
	return nil
}

// sees says whether a user may deal with a member. AS 0 stands for what is no member's.
func (c caller) sees(asn uint32) bool {
	return c.kinds&(operatorAdmin|readOnly) != 0 || slices.Contains(c.ASNs, asn)
}

// classify works out a caller's kinds anew. With no view it finds those that need no database.
func (s *Service) classify(c caller, view *store.View) caller {
	c.kinds, c.User = anyone, store.User{}
	add := func(kind kinds, holds bool) {
		if holds {
			c.kinds |= kind
		}
	}
	add(identified, c.Name() != "")
	add(anyKey, !c.Key.IsZero())
	add(controller, c.Controller)
	if s.admins[c.Name()] {
		c.Role = pb.Role_ROLE_OPERATOR_ADMIN
	} else if view != nil {
		c.User = view.Users[c.Name()]
	}
	c.kinds |= roleKinds[c.Role]
	if view == nil || c.Key.IsZero() {
		return c
	}
	former, isFormer := view.Former[c.Key]
	_, isListed := view.Publication.Member(c.Key)
	if !view.Publication.Revoked(c.Key) {
		add(enrolledKey, view.PortByKey(c.Key) != nil)
		add(replacedKey, former.PortID != 0)
		add(listedKey, isListed && !isFormer)
	}
	add(routeServer, view.IsServer(c.Key))
	add(ownServer, view.Publication.Directory.Servers[s.store.Operator.Side].Has(c.Key))
	add(hostKey, view.Publication.Directory.Fleet.Has(c.Key) || s.ownFleet(view).Has(c.Key))
	add(hostKey, view.Publication.Directory.Splitbox.Has(c.Key) || s.splitboxInUse(view).Has(c.Key))
	add(placement, view.Publication.Directory.Fleet.Placement.Key == c.Key)
	if c.needs == exchange && s.store.Operator.Side == directory.Partner {
		add(exchange, view.Publication.Chains.Follow(c.successions).Ends()[directory.Exchange] == c.Key)
	}
	return c
}
