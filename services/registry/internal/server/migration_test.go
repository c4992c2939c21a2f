package server_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"google.golang.org/protobuf/proto"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/pgtest"
)

func TestADatabaseOfTheFirstSchemaKeepsItsData(t *testing.T) {
	p, member := newPair(t), newKey()
	p.partner.stop()
	p.partner.config.DatabaseURL = database(t)
	server := func(o *operator) *directorypb.Server {
		return &directorypb.Server{Key: o.routeServer.Public[:], Endpoint: fmt.Sprintf("rs.%s.example:443", o.side)}
	}
	stored := signedBy(&directorypb.Directory{
		Version: 7, Expires: uint64(time.Now().Add(time.Hour).Unix()), RouteServerAsn: routeServerASN,
		ServerA: server(p.exchange), ServerB: server(p.partner), Width: 4,
		Members: []*directorypb.Member{{Position: 3, Asn: 64501, Name: "One", Key: member.Public[:], Addresses: [][]byte{{192, 0, 2, 1}}}},
	}, func(*draft) {}, p.exchange.root, p.partner.root)
	p.each(func(o *operator) {
		database := stdlib.OpenDB(*must(pgx.ParseConfig(o.config.DatabaseURL)))
		provider := must(goose.NewProvider(goose.DialectPostgres, database, os.DirFS("../store/migrations")))
		must(provider.UpTo(t.Context(), 1))
		check(provider.Close())
		check(pgtest.Exec(o.config.DatabaseURL,
			fmt.Sprintf(`UPDATE state SET role = '%s', server_key = '\x%x', server_endpoint = '%s'`, o.side, server(o).Key, server(o).Endpoint),
			fmt.Sprintf(`INSERT INTO documents VALUES ('publication', 'digest', '\x%x')`, must(proto.Marshal(stored))),
			`INSERT INTO members (asn, name) VALUES (64501, 'One')`,
			fmt.Sprintf(`INSERT INTO ports (asn, addresses, macs, key, placed)
				VALUES (64501, '{192.0.2.1}', '{}', '\x%x', true), (64501, '{192.0.2.2}', '{}', NULL, false)`, member.Public[:])))
	})
	p.partner.start()
	p.exchange.start()

	// The stored directory is due for renewal, so the next one is made from the migrated records.
	w := p.watch(p.partner)
	w.until(func() bool { return w.Version == 8 })
	equal(t, "member", []any{len(w.Members), w.Members[0].Position, w.Members[0].Name}, []any{1, 3, "One"})
	p.each(func(o *operator) {
		o.awaitDisputes()
		equal(t, "classic", []bool{o.port("192.0.2.1").Classic, o.port("192.0.2.2").Classic}, []bool{false, true})
		before := len(o.events())
		o.listRouteServer()
		equal(t, "events for listing the server that it had", len(o.events()), before)
	})

	placement := newKey()
	must(p.exchange.SetFilterFleet(t.Context(), fleetOf(placement, newKey())))
	w.until(func() bool { return w.FilterFleet != nil })
	d := desk{p.exchange, p.exchange.as(placement)}
	d.record(record(1, 1, "198.51.100.0/24"))
	must(d.StopContract(t.Context(), &pb.StopContractRequest{Number: 1, Reason: "a test"}))
	must(d.SetQuota(t.Context(), &pb.SetQuotaRequest{Quota: &pb.Quota{Asn: 64501, Rules: new(uint32(1))}}))
	equal(t, "stop", d.contract(1).Stop.Reason, "a test")
}
