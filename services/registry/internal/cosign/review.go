package cosign

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/irr"
)

// Reviewer is the partner, which believes nothing that the exchange says.
type Reviewer struct {
	Published *directory.Publication
	Own       Claims
	Settings  directory.Settings
	Memo      *Memo
}

// Review checks that a draft is the next version, and that all that is new in it is the partner's own claim. What is
// left to the exchange alone is its own route servers, its filter fleet, its SplitBox entries, and to list or
// allow less.
func (r Reviewer) Review(content []byte, now time.Time) error {
	previous := r.Published.Directory
	draft, err := r.Published.Decode(content)
	if err != nil {
		return fmt.Errorf("it is invalid: %w", err)
	}
	switch {
	case draft.Version != previous.Version+1:
		return fmt.Errorf("it has version %d, and the next is %d", draft.Version, previous.Version+1)
	case !bytes.Equal(draft.Encode(), content):
		return errors.New("it has unknown fields, or is not encoded in the usual way")
	case time.Unix(draft.Expires, 0).Sub(now.Add(Lifetime)).Abs() > MaxSkew:
		return fmt.Errorf("its expiry is not %v from now: check both operators' clocks", Lifetime)
	}
	if err := cmp.Or(draft.Text().Compare(directory.Exchange, r.Settings.Text()),
		r.reviewServers(draft), r.reviewMembers(draft), r.reviewClassicPorts(draft), r.reviewPrefixes(draft), r.reviewLimits(draft),
		r.reviewProcessors(draft), r.reviewEndpoints(draft)); err != nil {
		return err
	}
	if !worthSigning(previous, draft) {
		return errors.New("it changes nothing, and no renewal is due")
	}
	return nil
}

func (r Reviewer) reviewMembers(draft *directory.Directory) error {
	previous := r.Published.Directory
	holders := make(map[uint32]directory.Member, len(previous.Members))
	for _, member := range previous.Members {
		holders[member.Position] = member
	}
	own := newIndex(r.Own.Ports)
	width := previous.Width
	for _, member := range draft.Members {
		if err := r.reviewMember(member, holders[member.Position], own.byKey[member.Key]); err != nil {
			return fmt.Errorf("%s: %w", member.Port, err)
		}
		if member.Position >= previous.Width {
			width++
		}
	}
	if draft.Width != width {
		return fmt.Errorf("it has %d positions, and needs %d", draft.Width, width)
	}
	return nil
}

// reviewMember is given the position's earlier holder and the partner's claim for the key, where there are any.
func (r Reviewer) reviewMember(member, holder directory.Member, claim *Claim) error {
	earlier, wasListed := r.Published.Member(member.Key)
	isNew := member.Position >= r.Published.Directory.Width
	switch {
	case r.Published.Revoked(member.Key) || r.Own.Removed[member.Key]:
		return errors.New("the port was removed, or its key revoked")
	case samePort(member.Port, holder.Port):
		return nil
	case claim == nil:
		return errors.New("the key is not enrolled with the partner")
	case !member.Matches(claim.Port):
		return fmt.Errorf("the partner has other %v", member.Differences(claim.Port))
	case member.Name != claim.Name && member.Name != holder.Name:
		return errors.New("the partner has another name")
	case wasListed && earlier.ASN == member.ASN && earlier.Position != member.Position:
		return fmt.Errorf("its position is %d, and cannot move", earlier.Position)
	case isNew && claim.Placed:
		return errors.New("this enrolment has had a position, and gets no other")
	case !isNew && !member.Overlaps(holder.Port) && (member.Key != holder.Key || member.ASN != holder.ASN):
		return fmt.Errorf("position %d was given to another", member.Position)
	}
	return nil
}

func (r Reviewer) reviewPrefixes(draft *directory.Directory) error {
	size := 0
	for asn, data := range draft.Authorisations {
		size += directory.EncodedSize(data)
		allowed, _ := r.Own.allowed(asn, r.Published.Directory)
		both := r.Memo.intersect(asn, allowed, data)
		covered := slices.Equal(both.Ranges, data.Ranges) || len(irr.Uncovered(allowed.Ranges, data.Ranges)) == 0
		if len(data.Ranges) == 0 || !covered || !slices.Equal(both.Origins, data.Origins) {
			return fmt.Errorf("AS%d: the partner does not authorise these prefixes or origins", asn)
		}
	}
	if size > directory.MaxPrefixBytes {
		return errors.New("it has more prefixes than a directory holds")
	}
	return nil
}
