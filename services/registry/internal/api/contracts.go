package api

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/store"
	"ixward/services/registry/internal/store/db"
)

const maxStops = 10_000

func (s *Service) RecordContracts(ctx context.Context, request *pb.RecordContractsRequest) (*pb.RecordContractsResponse, error) {
	skipped, err := s.store.RecordContracts(ctx, request.Records)
	return &pb.RecordContractsResponse{Skipped: skipped}, err
}

func (s *Service) ListContracts(ctx context.Context, request *pb.ListContractsRequest) (*pb.ListContractsResponse, error) {
	scope, err := newestFirst(ctx, request)
	if err != nil {
		return nil, err
	}
	view, queries, err := s.viewAndQueries(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := queries.ListContracts(ctx, db.ListContractsParams{
		Before: scope.Before, Everyone: scope.Everyone, ASNs: scope.ASNs, Most: scope.Most, Ended: request.Ended,
		Search: scope.search.text, Number: scope.search.asn, Overlapping: scope.search.prefix,
	})
	var response pb.ListContractsResponse
	rows, response.NextPageToken = numberedPage(request, rows, func(row db.Contract) int64 { return row.Number })
	for _, row := range rows {
		response.Contracts = append(response.Contracts, view.ContractOf(row, time.Now()))
	}
	return &response, err
}

func (s *Service) viewAndQueries(ctx context.Context) (*store.View, *db.Queries, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, nil, err
	}
	queries, err := s.store.Queries()
	return view, queries, err
}

// findContract does not tell a member admin whether another's exists.
func findContract(ctx context.Context, queries *db.Queries, number uint64) (db.Contract, error) {
	row, err := queries.GetContract(ctx, int64(number))
	if errors.Is(err, pgx.ErrNoRows) || err == nil && !callerOf(ctx).sees(row.ASN) {
		return db.Contract{}, status.Errorf(codes.NotFound, "there is no contract %d", number)
	}
	return row, err
}

func (s *Service) GetContract(ctx context.Context, request *pb.GetContractRequest) (*pb.GetContractResponse, error) {
	view, queries, err := s.viewAndQueries(ctx)
	if err != nil {
		return nil, err
	}
	row, err := findContract(ctx, queries, request.Number)
	if err != nil {
		return nil, err
	}
	contract := view.ContractOf(row, time.Now())
	violations, err := queries.ListViolations(ctx, row.Number)
	for _, violation := range violations {
		contract.Record.Violations = append(contract.Record.Violations, store.ViolationOf(violation))
	}
	return &pb.GetContractResponse{Contract: contract}, err
}

// decide makes a change that concerns a contract.
func (s *Service) decide(ctx context.Context, number uint64, change func(*store.Tx, *store.View, db.Contract) error) error {
	return s.write(ctx, func(tx *store.Tx) error {
		view, err := tx.View(ctx)
		if err != nil {
			return err
		}
		row, err := findContract(ctx, tx.Queries, number)
		if err != nil {
			return err
		}
		return change(tx, view, row)
	})
}

// StopContract takes an ended contract too, or a member could dodge it by changing the ID again and again.
func (s *Service) StopContract(ctx context.Context, request *pb.StopContractRequest) (*pb.StopContractResponse, error) {
	stop := &pb.Stop{Contract: request.Number, Reason: strings.TrimSpace(request.Reason)}
	if stop.Reason == "" {
		return nil, invalid("a stop needs a reason, which the member sees")
	}
	if err := checkReason(stop.Reason); err != nil {
		return nil, err
	}
	if request.DurationSeconds != 0 {
		stop.Until = uint64(time.Now().Unix()) + uint64(request.DurationSeconds)
	}
	return &pb.StopContractResponse{Stop: stop}, s.decide(ctx, request.Number, func(tx *store.Tx, view *store.View, row db.Contract) error {
		if len(view.Decided.Stops) >= maxStops {
			return status.Errorf(codes.FailedPrecondition, "%d stops are in force, which is the limit: lift some", maxStops)
		}
		stop.Asn, stop.Prefix = row.ASN, row.Prefix.String()
		return tx.Stop(ctx, row.Prefix, stop)
	})
}

func (s *Service) ResumeContract(ctx context.Context, request *pb.ResumeContractRequest) (*pb.ResumeContractResponse, error) {
	var response pb.ResumeContractResponse
	var contract db.Contract
	err := s.decide(ctx, request.Number, func(tx *store.Tx, view *store.View, row db.Contract) error {
		stop := view.Admission.Stop(time.Now(), row.ASN, row.Prefix)
		switch {
		case stop == nil:
			return status.Errorf(codes.FailedPrecondition, "contract %d is not stopped", row.Number)
		case stop.Prefix != row.Prefix.String():
			return status.Errorf(codes.FailedPrecondition, "contract %d is held by the stop on %s: resume contract %d to lift that", row.Number, stop.Prefix, stop.Contract)
		}
		contract, response.Lifted = row, stop
		tx.Audit("contract.resume", row.ASN, "contract %d: %s", row.Number, row.Prefix)
		return tx.DeleteStop(ctx, db.DeleteStopParams{ASN: row.ASN, Prefix: row.Prefix})
	})
	if err != nil {
		return nil, err
	}
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	response.Remaining = view.Admission.Stop(time.Now(), contract.ASN, contract.Prefix)
	return &response, nil
}
