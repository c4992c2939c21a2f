package directory

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	pb "ixward/proto/go/directory/v1"
)

// Merge takes from an offer what is genuine and new: successions, revocations, and a newer directory that both signed.
// An offer without content may bring a new root key's signature on the present directory.
//
// proposed is the SHA-256 of the one draft that this operator has settled on, which it signs here with its present key.
// A signature by an earlier key does not count, because that key may have been stolen.
func (p *Publication) Merge(offer *pb.SignedDirectory, proposed []byte) (*Publication, error) {
	if offer.GetFormat() != Format {
		return nil, fmt.Errorf("the directory has format %d, which this release cannot read", offer.GetFormat())
	}
	if len(offer.Statements) > maxStatements || len(offer.Signatures) > 16 || len(offer.Directory) > MaxBytes {
		return nil, errors.New("the directory is too large, or has too many signatures or statements")
	}
	statements := parseStatements(offer.Statements)
	next := *p
	chains, successions := p.Chains.follow(statements)
	next.Chains, next.successions = chains, slices.Concat(p.successions, successions)

	changed := false
	if len(offer.Directory) != 0 && !bytes.Equal(offer.Directory, p.content) {
		var err error
		if changed, err = next.adopt(offer, proposed); err != nil {
			return nil, err
		}
	}
	if !changed {
		if err := p.Directory.checkRoots(chains.Ends()); err != nil && len(successions) > 0 {
			return nil, err
		}
		if signatures, err := next.signaturesOn(p.content, p.signatures, offer); p.Directory.Version == 0 || err == nil {
			next.signatures = signatures
			changed = signatures != p.signatures || len(successions) > 0
		} else {
			// Verifiers would refuse the directory that is here if it came with a succession but not the new signature.
			next = *p
		}
	}
	for _, each := range statements {
		changed = !each.isSuccession() && next.keepRevocation(each) || changed
	}
	if !changed {
		return p, nil
	}
	return next.Endorse(), nil
}

func (p *Publication) adopt(offer *pb.SignedDirectory, proposed []byte) (bool, error) {
	var known [2]*pb.Signature
	if digest := sha256.Sum256(offer.Directory); bytes.Equal(digest[:], proposed) {
		known[p.operator.Side] = p.operator.Signer.Sign(offer.Directory)
	}
	signatures, err := p.signaturesOn(offer.Directory, known, offer)
	if err != nil {
		return false, err
	}
	offered, err := p.Decode(offer.Directory)
	switch {
	case err != nil:
		return false, fmt.Errorf("the directory is invalid: %w", err)
	case offered.Version == p.Directory.Version:
		return false, fmt.Errorf("version %d of the directory is already here with other content", offered.Version)
	case offered.Version < p.Directory.Version:
		return false, nil
	}
	p.Directory, p.content, p.index, p.signatures = offered, offer.Directory, offered.index(), signatures
	return true, nil
}

// signaturesOn completes known signatures from an offer, so that there is one by the end of each chain.
func (p *Publication) signaturesOn(content []byte, known [2]*pb.Signature, offer *pb.SignedDirectory) ([2]*pb.Signature, error) {
	for side, end := range p.Chains.Ends() {
		if bytes.Equal(known[side].GetKey(), end[:]) {
			continue
		}
		if known[side] = signatureBy(end, content, offer.Signatures); known[side] == nil {
			return [2]*pb.Signature{}, fmt.Errorf("the directory is not signed by the %s (key %s)", Side(side), end)
		}
	}
	return known, nil
}

// signatureBy finds a key's signature on an encoded directory, if it holds.
func signatureBy(key Key, content []byte, signatures []*pb.Signature) *pb.Signature {
	index := slices.IndexFunc(signatures, func(s *pb.Signature) bool { return bytes.Equal(s.GetKey(), key[:]) })
	if index < 0 || !signed(key, directoryDomain, content, signatures[index].Signature) {
		return nil
	}
	return &pb.Signature{Key: key[:], Signature: signatures[index].Signature}
}

func (p *Publication) keepRevocation(offered statement) bool {
	ends := p.Chains.Ends()
	side := slices.Index(ends[:], offered.signer)
	known := slices.ContainsFunc(p.revocations, func(s statement) bool { return s.signer == offered.signer && s.covers(offered) })
	if side < 0 || known || !offered.genuine() {
		return false
	}
	var kept []statement
	count := 1
	for _, each := range p.revocations {
		if !slices.Contains(p.Chains[side], each.signer) {
			kept = append(kept, each)
		} else if !offered.covers(each) {
			kept = append(kept, each)
			count++
		}
	}
	if count > maxRevocations {
		return false
	}
	p.revocations = slices.Concat(kept, []statement{offered})
	return true
}
