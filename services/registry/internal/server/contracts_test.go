package server_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"testing"
	"time"

	"google.golang.org/grpc/codes"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/pgtest"
	"ixward/services/registry/internal/store"
)

// desk is the exchange's registry with a placement listed, and the members AS64501 and AS64502.
type desk struct {
	*operator
	placement pb.RegistryServiceClient
}

func newDesk(t *testing.T) desk {
	p, placement := newPair(t), newKey()
	w := p.start()
	p.exchange.addPort(64501, "192.0.2.1")
	p.exchange.addPort(64502, "192.0.2.2")
	must(p.exchange.SetFilterFleet(t.Context(), fleetOf(placement, newKey())))
	w.until(func() bool { return w.FilterFleet != nil })
	return desk{p.exchange, p.exchange.as(placement)}
}

func record(member uint32, id uint64, prefix string) *pb.ContractRecord {
	now := uint64(time.Now().Unix())
	return &pb.ContractRecord{
		Position: member, Asn: 64500 + member, Address: fmt.Sprint("192.0.2.", member), Id: binary.BigEndian.AppendUint64(make([]byte, 8), id),
		Prefix: prefix, Revision: 1, Rules: 10, Started: now, Expires: now + 3600, Instances: []string{"filter.example:7443"},
	}
}

func (d desk) record(records ...*pb.ContractRecord) []string {
	return must(d.placement.RecordContracts(d.ctx(), &pb.RecordContractsRequest{Records: records})).Skipped
}

func (d desk) contract(number uint64) *pb.Contract {
	return must(d.GetContract(d.ctx(), &pb.GetContractRequest{Number: number})).Contract
}

func (d desk) numbers(client pb.RegistryServiceClient, request *pb.ListContractsRequest) (numbers []uint64) {
	for {
		page := must(client.ListContracts(d.ctx(), request))
		for _, contract := range page.Contracts {
			numbers = append(numbers, contract.Number)
		}
		if request.PageToken = page.NextPageToken; request.PageToken == "" {
			return numbers
		}
	}
}

func TestRecordsCanBeRepeatedAndStayWithTheirPort(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	first, later, sameID := record(1, 1, "198.51.100.0/24"), record(1, 1, "198.51.100.0/24"), record(2, 1, "198.51.100.0/24")
	first.Verified, first.Violated, first.Violations = 5, 1, []*pb.ContractViolation{{Number: 1, Lost: 7, Instances: [][]byte{make([]byte, 32)}}}
	later.Revision, later.Rules, later.Violated, later.Violations = 2, 20, math.MaxUint64, []*pb.ContractViolation{{Number: 1}, {Number: 2, Time: math.MaxUint64}}
	later.Expires = math.MaxUint64
	before := len(d.events())
	for _, each := range []*pb.ContractRecord{first, first, later, first, sameID} {
		equal(t, "skipped", d.record(each), nil)
	}
	got := d.contract(1).Record
	equal(t, "record", []any{got.Rules, got.Verified, got.Violated, len(got.Violations), got.Violations[0].Lost}, []any{20, 5, math.MaxInt64, 2, 7})
	equal(t, "the other's", []any{d.contract(2).Record.Asn, d.contract(2).Record.Violated}, []any{64502, 0})
	equal(t, "events", len(d.events()), before)

	bad, expired := record(1, 2, "198.51.100.1/24"), record(1, 3, "2001:db8::/32")
	expired.Expires = 5
	equal(t, "skipped", len(d.record(bad, expired)), 1)
	equal(t, "ending", d.contract(3).Record.Ending, pb.Ending_ENDING_EXPIRED)
	equal(t, "lasting", d.numbers(d, &pb.ListContractsRequest{}), []uint64{2, 1})
	equal(t, "all", d.numbers(d, &pb.ListContractsRequest{Ended: true, PageSize: 2}), []uint64{3, 2, 1})

	admin := d.as(d.addUser(pb.Role_ROLE_MEMBER_ADMIN, 64502))
	equal(t, "its own", d.numbers(admin, &pb.ListContractsRequest{Ended: true}), []uint64{2})
	refused(t, errOf(admin.ListContracts(ctx, &pb.ListContractsRequest{Asn: 64501})), codes.PermissionDenied, "")
	refused(t, errOf(admin.GetContract(ctx, &pb.GetContractRequest{Number: 1})), codes.NotFound, "no contract 1")
}

func TestAMemberPushesOutOnlyItsOwnHistory(t *testing.T) {
	d := newDesk(t)
	lasting, stopped, ended, others := record(1, 1, "10.0.1.0/24"), record(1, 2, "10.0.2.0/24"), record(1, 3, "10.0.3.0/24"), record(2, 1, "10.0.4.0/24")
	stopped.Ended, ended.Ended, others.Ended = 1, 1, 1
	others.Violations, lasting.Violations = []*pb.ContractViolation{{Number: 1}}, []*pb.ContractViolation{{Number: 1}}
	d.record(lasting, stopped, ended, others)
	must(d.StopContract(d.ctx(), &pb.StopContractRequest{Number: 2, Reason: "churn"}))
	check(pgtest.Exec(d.config.DatabaseURL,
		fmt.Sprintf(`INSERT INTO contracts (asn, position, id, prefix, address, started)
			SELECT 64501, 1, decode(md5(n::text), 'hex'), '10.0.5.0/24', '192.0.2.1', now() FROM generate_series(1, %d) AS n`, store.History),
		fmt.Sprintf(`INSERT INTO violations (contract, number, asn, time, instances, lost, injected)
			SELECT 1, 1 + n, 64501, now(), '{}', 0, 0 FROM generate_series(1, %d) AS n`, store.History)))
	d.record(lasting)
	numbers := d.numbers(d, &pb.ListContractsRequest{Ended: true, PageSize: 1000})
	equal(t, "kept", numbers[store.History:], []uint64{4, 2, 1})
	violations := d.contract(1).Record.Violations
	equal(t, "violations", []any{len(violations), violations[0].Number, len(d.contract(4).Record.Violations)}, []any{store.History, 2, 1})
}

func TestStopsAndQuotasAreAuditedAndReachPlacement(t *testing.T) {
	d, ctx := newDesk(t), t.Context()
	stream := must(d.placement.WatchAdmission(d.ctx(), &pb.WatchAdmissionRequest{}))
	next := func() *pb.WatchAdmissionResponse { return must(stream.Recv()) }
	equal(t, "built in", next().Quotas[0].GetRules(), 10_000)

	d.record(record(1, 1, "10.0.0.0/23"), record(1, 2, "10.0.1.0/24"), record(2, 1, "10.0.0.0/23"))
	refused(t, errOf(d.StopContract(ctx, &pb.StopContractRequest{Number: 1, Reason: " "})), codes.InvalidArgument, "needs a reason")
	refused(t, errOf(d.StopContract(ctx, &pb.StopContractRequest{Number: 1, Reason: "\x1b[2J"})), codes.InvalidArgument, "control")
	refused(t, errOf(d.StopContract(ctx, &pb.StopContractRequest{Number: 9, Reason: "a"})), codes.NotFound, "no contract 9")
	must(d.StopContract(ctx, &pb.StopContractRequest{Number: 1, Reason: "unpaid"}))
	stop := next().Stops[0]
	equal(t, "stop", []any{stop.Asn, stop.Prefix, stop.Reason, stop.Until}, []any{64501, "10.0.0.0/23", "unpaid", 0})
	equal(t, "held", []string{d.contract(2).Stop.GetReason(), d.contract(3).Stop.GetReason()}, []string{"unpaid", ""})
	d.expectEvent("contract.stop", `contract 1: 10.0.0.0/23 until it is lifted, for the reason "unpaid"`)
	refused(t, errOf(d.ResumeContract(ctx, &pb.ResumeContractRequest{Number: 2})), codes.FailedPrecondition, "resume contract 1")
	refused(t, errOf(d.ResumeContract(ctx, &pb.ResumeContractRequest{Number: 3})), codes.FailedPrecondition, "not stopped")

	must(d.StopContract(ctx, &pb.StopContractRequest{Number: 2, Reason: "abuse", DurationSeconds: 3600}))
	equal(t, "stops", len(next().Stops), 2)
	equal(t, "remaining", must(d.ResumeContract(ctx, &pb.ResumeContractRequest{Number: 1})).Remaining.Reason, "abuse")
	equal(t, "stops", len(next().Stops), 1)
	d.expectEvent("contract.resume", "contract 1")

	set := func(quota *pb.Quota) error { return errOf(d.SetQuota(ctx, &pb.SetQuotaRequest{Quota: quota})) }
	refused(t, set(&pb.Quota{Asn: 64501}), codes.InvalidArgument, "at least one")
	refused(t, set(&pb.Quota{Reserve: new(math.NaN())}), codes.InvalidArgument, "from 0 to")
	refused(t, set(&pb.Quota{Asn: 64509, Rules: new(uint32(1))}), codes.NotFound, "not a member")
	check(set(&pb.Quota{Asn: 64501, Rules: new(uint32(0))}))
	next()
	check(set(&pb.Quota{Asn: 64501, Contracts: new(uint32(math.MaxUint32))}))
	own := next().Quotas[1]
	equal(t, "own", []any{*own.Contracts, *own.Rules, own.Reserve}, []any{math.MaxUint32, 0, nil})
	check(set(&pb.Quota{Rules: new(uint32(500))}))
	whole := next().Quotas[0]
	equal(t, "default", []any{*whole.Contracts, *whole.Rules}, []any{64, 500})
	d.expectEvent("quota.set", "contracts default, rules 500")
	admin := d.as(d.addUser(pb.Role_ROLE_MEMBER_ADMIN, 64502))
	equal(t, "another's view", len(must(admin.ListQuotas(ctx, &pb.ListQuotasRequest{})).Quotas), 1)
	must(d.DeleteQuota(ctx, &pb.DeleteQuotaRequest{Asn: 64501}))
	equal(t, "quotas", len(next().Quotas), 1)
	refused(t, errOf(d.DeleteQuota(ctx, &pb.DeleteQuotaRequest{Asn: 64501})), codes.NotFound, "no quota")

	must(d.SetFilterFleet(ctx, fleetOf(newKey(), newKey())))
	refused(t, errOf(stream.Recv()), codes.PermissionDenied, "")
}
