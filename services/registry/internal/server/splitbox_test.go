package server_test

import (
	"fmt"
	"testing"

	"google.golang.org/grpc/codes"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
)

const entry, processor = pb.SplitboxRole_SPLITBOX_ROLE_ENTRY, pb.SplitboxRole_SPLITBOX_ROLE_PROCESSOR

// hostOf is at 10.0.0.0 plus its address.
func hostOf(k key, name string, address int) *directorypb.SplitboxHost {
	server := &directorypb.Server{Key: k.Public[:], Endpoint: name + ".example:7445"}
	return &directorypb.SplitboxHost{Server: server, Addresses: [][]byte{{10, 0, byte(address >> 8), byte(address)}}}
}

func hostsOf(role pb.SplitboxRole, hosts ...*directorypb.SplitboxHost) *pb.SetSplitboxHostsRequest {
	return &pb.SetSplitboxHostsRequest{Role: role, Hosts: hosts}
}

func TestEachOperatorListsItsOwnSplitboxRole(t *testing.T) {
	p, shared, first := newPair(t), newKey(), newKey()
	w, ctx := p.start(), t.Context()
	entries := hostsOf(entry)
	for number := range directory.MaxSplitboxHosts + 1 {
		entries.Hosts = append(entries.Hosts, hostOf(shared, fmt.Sprint("entry-", 2000-number), 2000-number))
	}
	refused(t, errOf(p.exchange.SetSplitboxHosts(ctx, entries)), codes.InvalidArgument, "the limit is 256")
	entries.Hosts = entries.Hosts[1:]
	processors := hostsOf(processor, hostOf(first, "processor-0", 20), hostOf(newKey(), "processor-1", 21))
	refused(t, errOf(p.exchange.SetSplitboxHosts(ctx, processors)), codes.FailedPrecondition, "only the partner may list a SplitBox processor")
	refused(t, errOf(p.partner.SetSplitboxHosts(ctx, entries)), codes.FailedPrecondition, "only the exchange may list a SplitBox entry")
	refused(t, errOf(p.partner.SetSplitboxHosts(ctx, hostsOf(entry))), codes.FailedPrecondition, "only the exchange")
	refused(t, errOf(p.partner.SetSplitboxHosts(ctx, hostsOf(0, processors.Hosts...))), codes.InvalidArgument, "entries or processors")

	controller := pb.NewRegistryServiceClient(p.partner.dial(issue(&p.partner.ca, "ixward-controller")))
	equal(t, "listed", must(p.exchange.SetSplitboxHosts(ctx, entries)).Listed, false)
	equal(t, "listed", must(controller.SetSplitboxHosts(ctx, processors)).Listed, false)
	bothListed := func(w *watcher) {
		w.until(func() bool {
			return len(w.SplitboxEntries) == directory.MaxSplitboxHosts && len(w.SplitboxProcessors) == 2
		})
	}
	bothListed(w)
	bothListed(p.watch(p.partner))
	equal(t, "first", w.SplitboxEntries[0].Server.Endpoint, "entry-1744.example:7445")
	before := len(p.partner.events())
	equal(t, "listed", must(controller.SetSplitboxHosts(ctx, processors)).Listed, true)
	equal(t, "events", len(p.partner.events()), before)
	shown := must(controller.GetSplitboxHosts(ctx, &pb.GetSplitboxHostsRequest{}))
	equal(t, "shown", []any{shown.Role, shown.Hosts, shown.Listed, shown.Problem}, []any{processor, processors.Hosts, true, ""})

	var watching []directoryStream
	p.each(func(o *operator) {
		openStream(ctx, o.as(shared))
		watching = append(watching, openStream(ctx, o.as(first)))
		refused(t, errOf(o.as(first).SetSplitboxHosts(ctx, hostsOf(0))), codes.PermissionDenied, "")
	})
	must(p.partner.SetSplitboxHosts(ctx, hostsOf(0)))
	w.until(func() bool { return len(w.SplitboxProcessors) == 0 })
	equal(t, "entries", len(w.SplitboxEntries), directory.MaxSplitboxHosts)
	for _, stream := range watching {
		refused(t, endOf(stream), codes.PermissionDenied, "")
	}
	p.partner.expectEvent("splitbox.host.remove", "processor-0.example:7445")
	p.each(func(o *operator) { o.awaitDisputes() })
}

func TestSplitboxHostsAndTheRestTakeNothingFromEachOther(t *testing.T) {
	p, entryKey, processorKey := newPair(t), newKey(), newKey()
	w, ctx := p.start(), t.Context()
	member, ownEntry, ownProcessor := p.join(64501, "10.0.0.1"), hostOf(entryKey, "entry", 10), hostOf(processorKey, "processor", 20)
	must(p.exchange.SetSplitboxHosts(ctx, hostsOf(entry, ownEntry)))
	must(p.partner.SetSplitboxHosts(ctx, hostsOf(processor, ownProcessor)))
	for _, w := range []*watcher{w, p.watch(p.partner)} {
		w.until(func() bool { return len(w.SplitboxEntries) == 1 && len(w.SplitboxProcessors) == 1 })
	}
	for words, host := range map[string]*directorypb.SplitboxHost{
		"the key of the SplitBox processor":      hostOf(processorKey, "other", 30),
		"the endpoint of the SplitBox processor": hostOf(newKey(), "PROCESSOR", 30),
		"the address of the SplitBox processor":  hostOf(newKey(), "other", 20),
		"the key of AS64501":                     hostOf(member, "other", 30),
		"the key of an operator":                 hostOf(p.partner.root, "other", 30),
	} {
		refused(t, errOf(p.exchange.SetSplitboxHosts(ctx, hostsOf(entry, host))), codes.AlreadyExists, words)
	}
	for words, host := range map[string]*directorypb.SplitboxHost{
		"the key of the SplitBox entry":      hostOf(entryKey, "other", 30),
		"the endpoint of the SplitBox entry": hostOf(newKey(), "entry", 30),
		"the address of the SplitBox entry":  hostOf(newKey(), "other", 10),
		"the address of AS64501":             hostOf(newKey(), "other", 1),
		"the key of the exchange's route":    hostOf(p.exchange.routeServer, "other", 30),
	} {
		refused(t, errOf(p.partner.SetSplitboxHosts(ctx, hostsOf(processor, host))), codes.AlreadyExists, words)
	}
	twins := hostsOf(processor, ownProcessor, hostOf(processorKey, "twin", 21))
	refused(t, errOf(p.partner.SetSplitboxHosts(ctx, twins)), codes.InvalidArgument, "has the key of the SplitBox processor")

	refused(t, errOf(p.exchange.SetFilterFleet(ctx, fleetOf(newKey(), newKey(), 20))), codes.AlreadyExists, "the address of the SplitBox processor")
	refused(t, errOf(p.partner.PutPort(ctx, &pb.PutPortRequest{Asn: 64501, Addresses: []string{"10.0.0.20"}})), codes.InvalidArgument, "belongs to the SplitBox processor")
	p.each(func(o *operator) {
		for _, k := range []key{entryKey, processorKey} {
			refused(t, errOf(o.as(k).Enrol(ctx, o.token("10.0.0.1"))), codes.AlreadyExists, "a SplitBox host's")
			refused(t, errOf(o.SetRouteServer(ctx, &pb.SetRouteServerRequest{Key: k.Public[:], Endpoint: "rs.example:443"})), codes.AlreadyExists, "a SplitBox host")
		}
	})

	// Both name one address while the link is down, so neither registry can refuse it.
	p.partner.stop()
	must(p.exchange.SetSplitboxHosts(ctx, hostsOf(entry, ownEntry, hostOf(entryKey, "late", 40))))
	p.exchange.stop()
	p.partner.start()
	must(p.partner.SetSplitboxHosts(ctx, hostsOf(processor, ownProcessor, hostOf(newKey(), "second", 40))))
	p.exchange.start()
	w.moveTo(p.exchange)
	w.until(func() bool { return len(w.SplitboxProcessors) == 2 })
	shown := must(p.exchange.GetSplitboxHosts(ctx, &pb.GetSplitboxHostsRequest{}))
	equal(t, "shown", []any{len(w.SplitboxEntries), shown.Listed, shown.Problem},
		[]any{1, false, "the SplitBox entry late.example:7445 has 10.0.0.40, the address of the SplitBox processor second.example:7445: each needs its own"})
}
