package cosign

import (
	"fmt"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
)

// EncodeServer is a route server on the wire.
func EncodeServer(pair uint32, server directory.Server) *pb.RouteServer {
	return &pb.RouteServer{Pair: pair, Key: server.Key.Bytes(), Endpoint: server.Endpoint}
}

// AddServer adds a valid server, or gives an error.
func AddServer(servers *directory.Servers, message *pb.RouteServer) error {
	server, err := directory.DecodeServer(&directorypb.Server{Key: message.Key, Endpoint: message.Endpoint})
	if err != nil {
		return fmt.Errorf("the route server of pair %d: %w", message.Pair, err)
	}
	return servers.Add(message.Pair, server)
}

// WantedServers is each operator's route servers as it lists them, or as the directory does if it lists none.
func WantedServers(published *directory.Directory, claims [2]Claims) directory.Pairs {
	wanted := published.Servers
	for side, claim := range claims {
		if claim.Servers != (directory.Servers{}) {
			wanted[side] = claim.Servers
		}
	}
	return wanted
}

// agreeOnServers lists the pairs for which both operators have a server.
func (a *Agreement) agreeOnServers() {
	published, next := a.published.Directory.Servers, WantedServers(a.published.Directory, a.claims)
	if next[directory.Exchange] == (directory.Servers{}) || next[directory.Partner] == (directory.Servers{}) {
		return
	}
	for _, side := range directory.Sides {
		for pair := range next[side].All() {
			if next[side.Other()][pair] == (directory.Server{}) {
				next[side][pair] = directory.Server{}
				a.report(pb.DisputeKind_DISPUTE_KIND_UNCONFIRMED, directory.Port{}, false, "only the %s has a route server for pair %d", side, pair)
			}
		}
	}
	for a.undoClash(&next) {
	}
	if next != (directory.Pairs{}) {
		a.next.Servers = next
	} else if published != next {
		a.report(pb.DisputeKind_DISPUTE_KIND_CONFLICT, directory.Port{}, true, "no pair of route servers would be left")
	}
}

// undoClash puts one changed server that cannot be listed back as it was published, and says whether there was one.
func (a *Agreement) undoClash(next *directory.Pairs) bool {
	for _, side := range directory.Sides {
		for pair, server := range next[side].All() {
			earlier := a.published.Directory.Servers[side][pair]
			_, isMember := a.published.Member(server.Key)
			_, clashes := next.Clash(side, pair)
			clashes = clashes || a.published.Directory.Splitbox[side.Other()].Clashes(server)
			if server == earlier || !isMember && !clashes && !a.published.Chains.Has(server.Key) {
				continue
			}
			isNew := earlier == directory.Server{}
			if next[side][pair] = earlier; isNew {
				next[side.Other()][pair] = earlier
			}
			a.report(pb.DisputeKind_DISPUTE_KIND_CONFLICT, directory.Port{}, !isNew,
				"in pair %d, the key or the endpoint of the %s's route server is also another's", pair, side)
			return true
		}
	}
	return false
}

func (r Reviewer) reviewServers(draft *directory.Directory) error {
	for pair, server := range draft.Servers[directory.Partner].All() {
		if server != r.Own.Servers[pair] && server != r.Published.Directory.Servers[directory.Partner][pair] {
			return fmt.Errorf("server B of pair %d is not the partner's route server", pair)
		}
	}
	return nil
}
