package api

import (
	"context"
	"fmt"
	"slices"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/irr"
	"ixward/services/registry/internal/store"
)

func (s *Service) ImportIrr(ctx context.Context, request *pb.ImportIrrRequest) (*pb.ImportIrrResponse, error) {
	if len(request.Files) == 0 {
		return nil, invalid("no file is given")
	}
	data, err := irr.ParseBgpq4(request.Files...)
	if err != nil {
		return nil, invalid("%v", err)
	}
	request.Files = nil // The request outlasts the call, and the change needs the memory.
	var difference store.Difference
	err = s.try(ctx, request.DryRun, func(tx *store.Tx) (err error) {
		difference, err = tx.ReplaceIRR(ctx, request.Asn, data)
		return err
	})
	return &pb.ImportIrrResponse{
		Prefixes: uint32(len(data.Ranges)), Origins: uint32(len(data.Origins)), Added: difference.Added, Removed: difference.Removed,
	}, err
}

func (s *Service) ImportRoas(ctx context.Context, request *pb.ImportRoasRequest) (*pb.ImportRoasResponse, error) {
	roas, err := irr.ParseROAs(request.File)
	if err != nil {
		return nil, invalid("%v", err)
	}
	request.File = nil
	count := uint32(len(roas))
	byASN := map[uint32][]irr.Range{}
	for _, roa := range roas {
		byASN[roa.ASN] = append(byASN[roa.ASN], roa.Range)
	}
	delete(byASN, 0) // RFC 7607: it authorises nobody.
	for asn, ranges := range byASN {
		byASN[asn] = irr.Normalise(ranges)
	}
	var difference store.Difference
	err = s.try(ctx, request.DryRun, func(tx *store.Tx) (err error) {
		difference, err = tx.ReplaceROAs(ctx, byASN)
		return err
	})
	return &pb.ImportRoasResponse{Roas: count, Added: difference.Added, Removed: difference.Removed}, err
}

func rangeOrder(r irr.Range) string {
	return fmt.Sprintf("%s %03d %03d", addressOrder(r.Prefix.Addr()), r.Prefix.Bits(), r.MinLength)
}

func (s *Service) ListPrefixes(ctx context.Context, request *pb.ListPrefixesRequest) (*pb.ListPrefixesResponse, error) {
	view, err := s.store.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := findMember(ctx, view, request.Asn); err != nil {
		return nil, err
	}
	own, agreed := view.Claims[s.store.Operator.Side].Prefixes[request.Asn], view.Publication.Directory.Authorisations[request.Asn]
	ranges, next, err := page(request, own.Ranges, rangeOrder, everything)
	response := &pb.ListPrefixesResponse{NextPageToken: next}
	if request.PageToken == "" {
		response.Origins = own.Origins
	}
	uncovered := irr.Uncovered(around(agreed.Ranges, ranges), ranges)
	for _, each := range ranges {
		response.Prefixes = append(response.Prefixes, &pb.AuthorisedPrefix{
			Prefix: each.Prefix.String(), MinLength: uint32(each.MinLength), MaxLength: uint32(each.MaxLength),
			Agreed: !slices.Contains(uncovered, each),
		})
	}
	return response, err
}

// around is those of a list that could hold one of a page's ranges, which are in order.
func around(list, page []irr.Range) (near []irr.Range) {
	if len(page) == 0 {
		return nil
	}
	first, last := page[0].Prefix.Addr(), page[len(page)-1].Prefix.Addr()
	for _, each := range list {
		if start := each.Prefix.Addr(); !last.Less(start) && (first.Less(start) || each.Prefix.Contains(first)) {
			near = append(near, each)
		}
	}
	return near
}
