package server_test

import (
	"fmt"
	"testing"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/pgtest"
)

const largeExchange = 2400

func BenchmarkImport(b *testing.B) {
	file := export(largeExchange)
	for b.Loop() {
		b.StopTimer()
		o := newPair(b).partner
		b.StartTimer()
		equal(b, "changes", len(must(o.ImportMembers(b.Context(), &pb.ImportMembersRequest{File: file})).Changes), 2*largeExchange)
	}
}

// BenchmarkChange times a port's removal at the partner until it reaches a watcher of the exchange.
func BenchmarkChange(b *testing.B) {
	for _, prefixes := range []int{0, 100} {
		b.Run(fmt.Sprint(prefixes, "-prefixes-a-member"), func(b *testing.B) {
			p := newPair(b)
			w := p.start()
			roas := []byte("ASN,IP Prefix,Max Length\nAS1,192.0.2.0/24,24\n")
			for index := range largeExchange * prefixes {
				roas = fmt.Appendf(roas, "AS%d,%d.%d.%d.0/24,24\n", 65000+index%largeExchange, 16+index>>16, index>>8&255, index&255)
			}
			p.each(func(o *operator) {
				o.importMembers(&pb.ImportMembersRequest{File: export(largeExchange)})
				must(o.ImportRoas(b.Context(), &pb.ImportRoasRequest{File: roas}))
				check(pgtest.Exec(o.config.DatabaseURL, "UPDATE ports SET key = sha256(asn::text::bytea); UPDATE state SET revision = DEFAULT"))
			})
			listed := largeExchange
			w.until(func() bool { return len(w.Members) == listed })
			for b.Loop() {
				listed--
				must(p.partner.DeletePort(b.Context(), &pb.DeletePortRequest{Address: addressOf(listed)}))
				w.until(func() bool { return len(w.Members) == listed })
			}
		})
	}
}
