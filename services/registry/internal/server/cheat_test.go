package server_test

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
)

type draft = directorypb.Directory

// cheat holds the exchange's root key, and talks to a real partner in place of the exchange's registry.
type cheat struct {
	pair
	*watcher
	peer pb.PeerServiceClient
}

// newCheat has three members listed, and a fourth that is enrolled with the partner only.
func newCheat(t *testing.T) (cheat, *directorypb.Member) {
	p := newPair(t)
	p.start()
	keys := []key{p.join(64501, "192.0.2.1"), p.join(64502, "192.0.2.2"), p.join(64502, "192.0.2.3")}
	p.each(func(o *operator) {
		must(o.UpdateMember(t.Context(), &pb.UpdateMemberRequest{Asn: 64501, MaxPrefixesIpv4: new(uint32(100))}))
		must(o.ImportIrr(t.Context(), &pb.ImportIrrRequest{Asn: 64501, Files: [][]byte{bgpq4("198.51.100.0/24")}}))
	})
	w := p.watch(p.partner)
	w.untilListed(keys...)
	w.untilAuthorised("[64501] 198.51.100.0/24-24")
	p.exchange.stop()
	waiting := newKey()
	p.partner.addPort(64504, "192.0.2.4")
	p.partner.enrol("192.0.2.4", waiting)
	member := &directorypb.Member{Position: 3, Asn: 64504, Name: "Network 64504", Key: waiting.Public[:], Addresses: [][]byte{{192, 0, 2, 4}}}
	return cheat{p, w, pb.NewPeerServiceClient(p.partner.dial(p.exchange.root.certificate()))}, member
}

// propose has a changed directory signed, and withholds it.
func (c cheat) propose(change func(*draft)) (*directorypb.SignedDirectory, error) {
	signed := signedBy(c.Directory, func(d *draft) { d.Version++; change(d) }, c.exchange.root)
	response, err := c.peer.Sign(c.t.Context(), &pb.SignRequest{Draft: signed})
	signed.Signatures = append(signed.Signatures, response.GetSignature())
	return signed, err
}

func (c cheat) sync(signed *directorypb.SignedDirectory) error {
	return errOf(c.peer.Sync(c.t.Context(), &pb.SyncRequest{Update: &pb.Update{Protocol: 2, Holdings: &pb.Holdings{}, Directory: signed}}))
}

func add(d *draft, member *directorypb.Member, position uint32) {
	d.Members = append(d.Members, &directorypb.Member{Position: position, Asn: member.Asn, Name: member.Name, Key: member.Key, Addresses: member.Addresses})
	d.Width = max(d.Width, position+1)
	slices.SortFunc(d.Members, func(a, b *directorypb.Member) int { return int(a.Position) - int(b.Position) })
}

func TestThePartnerRefusesWhatTheExchangeMakesUp(t *testing.T) {
	c, waiting := newCheat(t)
	mine, unknown := newKey().Public.Bytes(), protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.VarintType), 1)
	for name, attempt := range map[string]struct {
		words  string
		change func(*draft)
	}{
		"add a port": {"not enrolled", func(d *draft) {
			add(d, &directorypb.Member{Asn: 64501, Key: mine, Addresses: [][]byte{{192, 0, 2, 66}}}, 3)
		}},
		"add a key":           {"not enrolled", func(d *draft) { add(d, waiting, 3); d.Members[3].Key = mine }},
		"swap a key":          {"not enrolled", func(d *draft) { d.Members[0].Key = mine }},
		"cross two keys":      {"other [addresses]", func(d *draft) { d.Members[1].Key, d.Members[2].Key = d.Members[2].Key, d.Members[1].Key }},
		"change an ASN":       {"other [AS numbers]", func(d *draft) { d.Members[1].Asn = 64501 }},
		"add an address":      {"other [addresses]", func(d *draft) { d.Members[0].Addresses = append(d.Members[0].Addresses, []byte{192, 0, 2, 66}) }},
		"add a MAC":           {"other [MACs]", func(d *draft) { d.Members[0].Macs = [][]byte{{2, 0, 0, 0, 0, 1}} }},
		"rename a member":     {"another name", func(d *draft) { d.Members[0].Name = "Other" }},
		"move a position":     {"cannot move", func(d *draft) { d.Members[2].Position, d.Width = 3, 4 }},
		"take a sibling's":    {"cannot move", func(d *draft) { d.Members = slices.Delete(d.Members, 1, 2); d.Members[1].Position = 1 }},
		"reuse a position":    {"given to another", func(d *draft) { d.Members = d.Members[:2]; add(d, waiting, 2) }},
		"skip positions":      {"needs 4", func(d *draft) { add(d, waiting, 8000) }},
		"burn positions":      {"needs 3", func(d *draft) { d.Width = 8192 }},
		"forget a position":   {"needs 3", func(d *draft) { d.Members, d.Width = d.Members[:2], 2 }},
		"server B's key":      {"server B", func(d *draft) { d.ServerB.Key = mine }},
		"server B's endpoint": {"server B", func(d *draft) { d.ServerB.Endpoint = "other.example:443" }},
		"both servers":        {"one key", func(d *draft) { d.ServerA.Key = d.ServerB.Key }},
		"a member as server":  {"also another's", func(d *draft) { d.ServerA.Key = d.Members[0].Key }},
		"route server ASN":    {"route-server-asn is", func(d *draft) { d.RouteServerAsn++ }},
		"a pair of its own": {"server B of pair 1", func(d *draft) {
			d.Pairs = []*directorypb.ServerPair{{Id: 1, ServerA: &directorypb.Server{Key: mine, Endpoint: "a:1"}, ServerB: &directorypb.Server{Key: newKey().Public.Bytes(), Endpoint: "b:1"}}}
		}},
		"make a gateway":       {"other [gateway roles]", func(d *draft) { d.Members[0].Gateway = true }},
		"a peering LAN":        {"peering-lans is", func(d *draft) { d.PeeringLans = []*directorypb.Network{{Address: []byte{10, 0, 0, 0}, Length: 8}} }},
		"a blackhole next hop": {"blackhole-next-hops is", func(d *draft) { d.BlackholeNextHops = [][]byte{{192, 0, 2, 66}} }},
		"raise a limit":        {"lower prefix limit", func(d *draft) { d.Authorisations[0].MaxPrefixesIpv4 = new(uint32(101)) }},
		"lift the default":     {"may not raise", func(d *draft) { d.Authorisations[0].MaxPrefixesIpv6 = new(uint32(1<<32 - 1)) }},
		"drop a limit":         {"lower prefix limit", func(d *draft) { d.Authorisations = nil }},
		"stretch the expiry":   {"expiry", func(d *draft) { d.Expires += 86400 }},
		"cut the expiry":       {"expiry", func(d *draft) { d.Expires -= 86400 }},
		"longer prefixes":      {"does not authorise", func(d *draft) { d.Authorisations[0].Prefixes[0].MaxLength = 32 }},
		"other prefixes":       {"does not authorise", func(d *draft) { d.Authorisations[0].Prefixes[0].Address[0] = 10 }},
		"another origin":       {"does not authorise", func(d *draft) { d.Authorisations[0].Origins = []uint32{64501, 64666} }},
		"another AS's":         {"does not authorise", func(d *draft) { d.Authorisations[0].Asn = 64502 }},
		"skip versions":        {"the next is", func(d *draft) { add(d, waiting, 3); d.Version = 1 << 62 }},
		"repeat a version":     {"the next is", func(d *draft) { add(d, waiting, 3); d.Version-- }},
		"burn versions":        {"changes nothing", func(d *draft) { d.Expires++ }},
		"an unknown field":     {"unknown fields", func(d *draft) { add(d, waiting, 3); d.ProtoReflect().SetUnknown(unknown) }},
		"one within a member":  {"unknown fields", func(d *draft) { add(d, waiting, 3); d.Members[0].ProtoReflect().SetUnknown(unknown) }},
		"a malformed prefix":   {"malformed", func(d *draft) { d.Authorisations[0].Prefixes[0].Address[3] = 1 }},
		"an absent own server": {"route server", func(d *draft) { d.ServerA = nil }},
	} {
		t.Run(name, func(t *testing.T) {
			refused(t, errOf(c.propose(attempt.change)), codes.FailedPrecondition, attempt.words)
		})
	}
	equal(t, "version", c.partner.status().DirectoryVersion, c.Version)

	withheld := must(c.propose(func(d *draft) { add(d, waiting, 3) }))
	refused(t, errOf(c.propose(func(d *draft) { d.Members = d.Members[:2] })), codes.FailedPrecondition, "another draft")
	must(c.propose(func(d *draft) { add(d, waiting, 3) }))
	check(c.sync(withheld))
	c.until(func() bool { return len(c.Members) == 4 })
	check(c.sync(must(c.propose(func(d *draft) { d.Members = d.Members[:3] }))))
	c.until(func() bool { return len(c.Members) == 3 })
	refused(t, errOf(c.propose(func(d *draft) { add(d, waiting, 4) })), codes.FailedPrecondition, "has had a position")

	must(c.partner.DeletePort(t.Context(), &pb.DeletePortRequest{Address: "192.0.2.3"}))
	refused(t, errOf(c.propose(func(d *draft) { d.ServerA.Key = mine })), codes.FailedPrecondition, "removed")
}

func TestTheExchangeCannotGoAroundTheCheck(t *testing.T) {
	c, _ := newCheat(t)
	ctx, mine := t.Context(), newKey()
	forged := signedBy(c.Directory, func(d *draft) { d.Version++; d.Members[0].Key = mine.Public[:] }, c.exchange.root, mine)
	forged.Signatures = append(forged.Signatures, c.signed.Signatures...)
	refused(t, c.sync(forged), codes.FailedPrecondition, "not signed by the partner")
	serverA := c.partner.as(c.exchange.routeServer)
	refused(t, errOf(serverA.OfferDirectory(ctx, &pb.OfferDirectoryRequest{Directory: forged})), codes.FailedPrecondition, "not signed by the partner")

	older := signedBy(c.Directory, func(d *draft) { d.Version-- }, c.exchange.root, c.partner.root)
	equal(t, "version", must(serverA.OfferDirectory(ctx, &pb.OfferDirectoryRequest{Directory: older})).Version, c.Version)
	refused(t, errOf(c.peer.Sync(ctx, &pb.SyncRequest{Update: &pb.Update{Protocol: 1}})), codes.FailedPrecondition, "protocol 1")

	swarm := &directorypb.SignedDirectory{Format: 1, Statements: slices.Repeat([]*directorypb.SignedStatement{{}}, 100_000)}
	refused(t, errOf(serverA.OfferDirectory(ctx, &pb.OfferDirectoryRequest{Directory: swarm})), codes.Internal, "too many parts")
}

func TestTwoReplicasOfThePartnerSignOneVersionOnce(t *testing.T) {
	c, _ := newCheat(t)
	replica, second := c.partner.replica(), c
	replica.start()
	second.peer = pb.NewPeerServiceClient(replica.dial(c.exchange.root.certificate()))
	var signed atomic.Int32
	var racing sync.WaitGroup
	for _, each := range slices.Repeat([]cheat{c, second}, 8) {
		racing.Go(func() {
			if _, err := each.propose(func(d *draft) { d.ServerA.Key = newKey().Public.Bytes() }); err == nil {
				signed.Add(1)
			} else if status.Code(err) != codes.Unavailable {
				refused(t, err, codes.FailedPrecondition, "another draft")
			}
		})
	}
	racing.Wait()
	equal(t, "signed", signed.Load(), 1)
}
