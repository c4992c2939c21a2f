// Package link joins the two operators' registries: the exchange dials and drafts, and the partner answers and checks.
package link

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/cosign"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/roster"
	"ixward/services/registry/internal/store"
)

const (
	protocol = 2
	// MaxMessageBytes holds a directory and both kinds of claims.
	MaxMessageBytes = 160 << 20
	// SuccessionHeader leads the partner to the exchange's root key.
	SuccessionHeader = "ixward-succession-bin"
)

// update is what to tell a registry that has these holdings, or that has said nothing yet if they are nil.
func update(operator directory.Operator, view *store.View, theirs *pb.Holdings) *pb.Update {
	made := &pb.Update{
		Protocol:          protocol,
		RouteServerAsn:    operator.Settings.RouteServerASN,
		PeeringLans:       roster.Spell(operator.Settings.PeeringLANs),
		BlackholeNextHops: roster.Spell(operator.Settings.BlackholeNextHops),
		RootKey:           operator.Signer.Public.Bytes(),
		Holdings:          &pb.Holdings{PortClaims: view.PeerPorts, PrefixClaims: view.PeerPrefixes, DirectoryVersion: view.Publication.Directory.Version},
		Directory:         view.Publication.Proto(),
	}
	if theirs == nil || theirs.DirectoryVersion >= made.Holdings.DirectoryVersion {
		made.Directory.Directory = nil
	}
	if theirs != nil && !bytes.Equal(theirs.PortClaims, view.OwnPorts.Digest) {
		made.PortClaims = present(view.OwnPorts.Content)
	}
	if theirs != nil && !bytes.Equal(theirs.PrefixClaims, view.OwnPrefixes.Digest) {
		made.PrefixClaims = present(view.OwnPrefixes.Content)
	}
	return made
}

// present keeps an empty message from passing as an absent one.
func present(content []byte) []byte {
	if content == nil {
		return []byte{}
	}
	return content
}

func carriesData(u *pb.Update) bool {
	return u.PortClaims != nil || u.PrefixClaims != nil || len(u.Directory.GetDirectory()) > 0
}

// accept stores what the other registry sent, and gives the view that results.
func accept(ctx context.Context, records *store.Store, theirs *pb.Update) (*store.View, error) {
	if err := check(records, theirs); err != nil {
		return nil, status.Error(codes.FailedPrecondition, err.Error())
	}
	view, err := records.Fresh(ctx)
	if err != nil {
		return nil, err
	}
	if !carriesData(theirs) {
		if merged, err := view.Publication.Merge(theirs.Directory, nil); err == nil && merged == view.Publication {
			return view, nil
		}
	}
	err = records.Write(ctx, store.Peer, func(tx *store.Tx) error {
		if err := tx.KeepPeerClaims(ctx, theirs.PortClaims, theirs.PrefixClaims); err != nil {
			return err
		}
		return tx.Adopt(ctx, theirs.Directory)
	})
	if err != nil {
		return nil, err
	}
	return records.Fresh(ctx)
}

func check(records *store.Store, theirs *pb.Update) error {
	if theirs.GetProtocol() != protocol {
		return fmt.Errorf("one registry speaks protocol %d, and the other %d", theirs.GetProtocol(), protocol)
	}
	if theirs.Holdings == nil || len(theirs.PortClaims) > cosign.MaxPortClaimBytes || len(theirs.PrefixClaims) > directory.MaxBytes {
		return errors.New("the other registry's update is incomplete or too large")
	}
	sender := records.Operator.Side.Other()
	_, err := cosign.DecodePortClaims(sender, theirs.PortClaims)
	// Reading none would make the reader forget the last ones.
	if err == nil && theirs.PrefixClaims != nil {
		_, err = records.Prefixes.Claims(sender, theirs.PrefixClaims)
	}
	if err != nil {
		return fmt.Errorf("the other registry's claims cannot be read: %w", err)
	}
	return nil
}

// mismatch says why two registries that can talk cannot sign together. Their revocations still pass.
func mismatch(operator directory.Operator, view *store.View, theirs *pb.Update) error {
	peer := operator.Side.Other()
	end := view.Publication.Chains.Ends()[peer]
	settings := directory.SpellSettings(theirs.RouteServerAsn, theirs.PeeringLans, theirs.BlackholeNextHops)
	if err := operator.Settings.Text().Compare(operator.Side, settings); err != nil {
		return err
	}
	switch {
	case !bytes.Equal(theirs.RootKey, end[:]):
		return fmt.Errorf("the %s does not sign with %s, which is its root key at the %s: check peer.root-key", peer, end, operator.Side)
	case theirs.Holdings.DirectoryVersion == view.Publication.Directory.Version && forked(view.Publication.Proto(), theirs.Directory):
		return fmt.Errorf("the operators have different directories as version %d", theirs.Holdings.DirectoryVersion)
	}
	return view.Publication.CanSign()
}

// forked relies on Ed25519 giving one signature for one message.
func forked(ours, theirs *directorypb.SignedDirectory) bool {
	for _, a := range ours.Signatures {
		for _, b := range theirs.Signatures {
			if bytes.Equal(a.GetKey(), b.GetKey()) && !bytes.Equal(a.GetSignature(), b.GetSignature()) {
				return true
			}
		}
	}
	return false
}

// note stores the link's state for every replica. An empty problem says that it works.
func note(ctx context.Context, records *store.Store, problem string) error {
	queries, err := records.Queries()
	if err != nil {
		return err
	}
	// The text may be the other operator's, and is shown in terminals.
	if problem = fmt.Sprintf("%.500s", problem); !directory.Printable(problem) {
		problem = strings.Trim(strconv.QuoteToASCII(problem), `"`)
	}
	return queries.SetLink(ctx, problem)
}

// Condition is the link's state.
func Condition(ctx context.Context, records *store.Store) *pb.Condition {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	queries, err := records.Queries()
	if err != nil {
		return &pb.Condition{Error: err.Error()}
	}
	row, err := queries.GetLink(ctx)
	if err != nil {
		return &pb.Condition{Error: store.ErrUnavailable.Error()}
	}
	condition := &pb.Condition{Ok: row.Recent && row.Error == "", Error: row.Error, LastOk: uint64(row.LastOk.Unix())}
	if !condition.Ok && condition.Error == "" {
		condition.Error = fmt.Sprintf("the %s's registry is not in touch", records.Operator.Side.Other())
	}
	return condition
}
