package directory

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/directory/v1"
)

// Format is the version of the file format.
const Format = 1

// Operator is one registry's place among the two.
type Operator struct {
	Side   Side
	Signer Signer
	// Earlier root keys, oldest first.
	Previous []Signer
	// Any root key of the other operator.
	Peer     Key
	Settings Settings
}

func (o Operator) roots() (roots [2]Key) {
	roots[o.Side], roots[o.Side.Other()] = o.Signer.Public, o.Peer
	return roots
}

// Publication is what a registry hands out: the newest directory that both signed, and all statements. A value never
// changes. A method that would change it gives a new one, and the same one if there is nothing to change.
type Publication struct {
	// Version 0 until there is one.
	Directory *Directory
	Chains    Chains

	operator                 Operator
	content                  []byte
	index                    index
	signatures               [2]*pb.Signature
	successions, revocations []statement
}

// Open reads what a registry itself stored. No bytes give the empty publication.
func Open(stored []byte, operator Operator) (*Publication, error) {
	var message pb.SignedDirectory
	if err := proto.Unmarshal(stored, &message); err != nil {
		return nil, err
	}
	p := &Publication{Directory: &Directory{}, operator: operator, content: message.Directory}
	for _, each := range parseStatements(message.Statements) {
		if each.isSuccession() {
			p.successions = append(p.successions, each)
		} else {
			p.revocations = append(p.revocations, each)
		}
	}
	p.Chains = chainsThrough(operator.roots(), p.successions)
	if len(p.content) == 0 {
		return p, nil
	}
	copy(p.signatures[:], message.Signatures)
	var err error
	if p.Directory, err = decode(p.content, nil); err != nil {
		return nil, fmt.Errorf("the stored directory is invalid: %w", err)
	}
	p.index = p.Directory.index()
	return p, nil
}

// Proto is the publication on the wire and in storage.
func (p *Publication) Proto() *pb.SignedDirectory {
	message := &pb.SignedDirectory{Format: Format, Directory: p.content}
	if p.Directory.Version != 0 {
		message.Signatures = p.signatures[:]
	}
	message.Statements = signedStatements(slices.Concat(p.successions, p.revocations))
	return message
}

// Successions is the statements that lead to the root keys.
func (p *Publication) Successions() []*pb.SignedStatement { return signedStatements(p.successions) }

func signedStatements(statements []statement) []*pb.SignedStatement {
	return convert(statements, func(s statement) *pb.SignedStatement { return s.signed })
}

// Member is the directory's member with a key, revoked or not.
func (p *Publication) Member(key Key) (Member, bool) {
	member, ok := p.index.byKey[key]
	return member, ok
}

// MembersLike is the directory's members with the AS number and one of the addresses of a port.
func (p *Publication) MembersLike(port Port) []Member {
	var found []Member
	for _, address := range port.Addresses {
		member, ok := p.index.byAddress[address]
		if ok && member.ASN == port.ASN && !slices.ContainsFunc(found, func(m Member) bool { return m.Key == member.Key }) {
			found = append(found, member)
		}
	}
	return found
}

// IsClassic says whether the directory has a classic port with the AS number and one of the addresses of a port.
func (p *Publication) IsClassic(port Port) bool {
	_, found := p.index.classic.Like(port)
	return found
}

// Revoked says whether either operator revoked a member key.
func (p *Publication) Revoked(key Key) bool {
	return slices.ContainsFunc(p.revocations, func(s statement) bool { return s.revoked[key] })
}

// OwnRevoked is how much of MaxRevoked this operator has used.
func (p *Publication) OwnRevoked() int {
	keys := map[Key]bool{}
	for _, each := range p.revocations {
		if !slices.Contains(p.Chains[p.operator.Side.Other()], each.signer) {
			maps.Copy(keys, each.revoked)
		}
	}
	return len(keys)
}

// RevokedSince is the revoked keys that an earlier publication lacks.
func (p *Publication) RevokedSince(earlier *Publication) []Key {
	var keys []Key
	for _, each := range p.revocations {
		for key := range each.revoked {
			if !earlier.Revoked(key) {
				keys = append(keys, key)
			}
		}
	}
	slices.SortFunc(keys, Key.Compare)
	return slices.Compact(keys)
}

// IsBehind says that another publication has a newer directory or a revocation that this one lacks.
func (p *Publication) IsBehind(other *Publication) bool {
	return p != other && (p.Directory.Version < other.Directory.Version || len(other.RevokedSince(p)) > 0)
}

// CanSign fails if this registry's root key has a successor, as in a replica that is not yet upgraded, or if
// verifiers would refuse a root key.
func (p *Publication) CanSign() error {
	if end := p.Chains.Ends()[p.operator.Side]; end != p.operator.Signer.Public {
		return fmt.Errorf("this registry's root key was succeeded by %s, so it signs nothing until it has that key", end)
	}
	return p.Directory.checkRoots(p.Chains.Ends())
}

// Endorse states this operator's successions, and renews with its root key what it signed with another.
func (p *Publication) Endorse() *Publication {
	if p.CanSign() != nil {
		return p
	}
	next, own, changed := *p, p.operator.Signer, false
	keys := append(slices.Clip(p.operator.Previous), own)
	for index, earlier := range p.operator.Previous {
		if !slices.ContainsFunc(p.successions, func(s statement) bool { return s.signer == earlier.Public }) {
			next.successions = append(slices.Clip(next.successions), earlier.succession(keys[index+1].Public))
			changed = true
		}
	}
	if p.Directory.Version != 0 && !bytes.Equal(p.signatures[p.operator.Side].GetKey(), own.Public[:]) {
		next.signatures[p.operator.Side], changed = own.Sign(p.content), true
	}
	if !changed {
		return p.restate(nil)
	}
	next.Chains = chainsThrough(p.operator.roots(), next.successions)
	return next.restate(nil)
}

// Revoke adds keys to this operator's revocation.
func (p *Publication) Revoke(keys []Key) (*Publication, error) {
	if err := p.CanSign(); err != nil {
		return nil, err
	}
	next := p.restate(keys)
	if slices.ContainsFunc(next.revocations, func(s statement) bool { return len(s.revoked) > MaxRevoked }) {
		return nil, fmt.Errorf("an operator can revoke at most %d keys: remove the port instead", MaxRevoked)
	}
	return next, nil
}

// restate makes one revocation, under the present root key, of more keys and all that the peer did not sign.
func (p *Publication) restate(more []Key) *Publication {
	keys := map[Key]bool{}
	for _, key := range more {
		keys[key] = true
	}
	var own, others []statement
	for _, each := range p.revocations {
		if slices.Contains(p.Chains[p.operator.Side.Other()], each.signer) {
			others = append(others, each)
		} else {
			own = append(own, each)
			maps.Copy(keys, each.revoked)
		}
	}
	if len(keys) == 0 || len(own) == 1 && own[0].signer == p.operator.Signer.Public && len(own[0].revoked) == len(keys) {
		return p
	}
	next := *p
	next.revocations = slices.Concat(others, []statement{p.operator.Signer.revocation(keys)})
	return &next
}
