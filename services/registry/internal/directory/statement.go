package directory

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	pb "ixward/proto/go/directory/v1"
	"ixward/services/internal/bounded"
)

const (
	// MaxRevoked bounds the keys that one operator revokes.
	MaxRevoked = 1 << 15
	// MaxRootKeys bounds one operator's chain.
	MaxRootKeys = 24
	// An operator has one revocation. A restored one can have a second until it learns of its first.
	maxRevocations     = 3
	maxStatements      = 64
	maxSuccessionBytes = 128
)

// statement is a succession if next is set, and otherwise a revocation.
type statement struct {
	signed  *pb.SignedStatement
	signer  Key
	next    Key
	revoked map[Key]bool
}

func (s Signer) state(content *pb.Statement) *pb.SignedStatement {
	encoded := Marshal(content)
	return &pb.SignedStatement{Statement: encoded, Signature: s.sign(statementDomain, encoded)}
}

func (s Signer) succession(next Key) statement {
	content := &pb.Statement{Kind: &pb.Statement_Succession{Succession: &pb.Succession{NextKey: next[:]}}}
	return statement{signed: s.state(content), signer: s.Public, next: next}
}

func (s Signer) revocation(keys map[Key]bool) statement {
	sorted := RawKeys(slices.SortedFunc(maps.Keys(keys), Key.Compare))
	content := &pb.Statement{Kind: &pb.Statement_Revocation{Revocation: &pb.Revocation{Keys: sorted}}}
	return statement{signed: s.state(content), signer: s.Public, revoked: keys}
}

// parseStatements leaves out those that are malformed or of an unknown kind. It checks no signature.
func parseStatements(messages []*pb.SignedStatement) []statement {
	var parsed []statement
	for _, message := range messages {
		if each, err := parseStatement(message); err == nil {
			parsed = append(parsed, each)
		}
	}
	return parsed
}

func parseStatement(message *pb.SignedStatement) (parsed statement, err error) {
	if parsed.signer, err = ParseKey(message.GetSignature().GetKey()); err != nil {
		return parsed, err
	}
	// Made anew, so that nothing unsigned comes along.
	parsed.signed = &pb.SignedStatement{Statement: message.Statement, Signature: &pb.Signature{Key: message.Signature.Key, Signature: message.Signature.Signature}}
	// A key takes 34 bytes.
	if len(message.Statement) > 34*MaxRevoked+8 {
		return parsed, fmt.Errorf("it revokes more than %d keys", MaxRevoked)
	}
	var content pb.Statement
	if err := bounded.Unmarshal(message.Statement, &content, MaxRevoked); err != nil {
		return parsed, err
	}
	switch kind := content.Kind.(type) {
	case *pb.Statement_Succession:
		if len(message.Statement) > maxSuccessionBytes {
			return parsed, errors.New("it is padded")
		}
		parsed.next, err = ParseKey(kind.Succession.NextKey)
		return parsed, err
	case *pb.Statement_Revocation:
		parsed.revoked = map[Key]bool{}
		for _, raw := range kind.Revocation.Keys {
			key, err := ParseKey(raw)
			if err != nil {
				return parsed, err
			}
			parsed.revoked[key] = true
		}
		return parsed, nil
	}
	return parsed, errors.New("it is of an unknown kind")
}

func (s statement) isSuccession() bool { return !s.next.IsZero() }

func (s statement) genuine() bool {
	return signed(s.signer, statementDomain, s.signed.Statement, s.signed.Signature.Signature)
}

func (s statement) covers(other statement) bool {
	for key := range other.revoked {
		if !s.revoked[key] {
			return false
		}
	}
	return true
}

// Chains is each operator's root keys, oldest first.
type Chains [2][]Key

// Ends is the keys that sign.
func (c Chains) Ends() [2]Key {
	return [2]Key{c[Exchange][len(c[Exchange])-1], c[Partner][len(c[Partner])-1]}
}

// Has says whether a key is or was a root key.
func (c Chains) Has(key Key) bool {
	return slices.Contains(c[Exchange], key) || slices.Contains(c[Partner], key)
}

// Follow gives the chains as genuine successions extend them.
func (c Chains) Follow(statements []*pb.SignedStatement) Chains {
	extended, _ := c.follow(parseStatements(statements[:min(len(statements), maxStatements)]))
	return extended
}

// follow also gives the successions that it took.
func (c Chains) follow(statements []statement) (extended Chains, taken []statement) {
	for _, side := range Sides {
		for len(c[side]) < MaxRootKeys {
			index := slices.IndexFunc(statements, func(s statement) bool {
				return s.isSuccession() && s.signer == c.Ends()[side] && !c.Has(s.next) && s.genuine()
			})
			if index < 0 {
				break
			}
			c[side] = append(slices.Clip(c[side]), statements[index].next)
			taken = append(taken, statements[index])
		}
	}
	return c, taken
}

// chainsThrough gives the whole chains that the roots are in, from successions that were checked when they were kept.
func chainsThrough(roots [2]Key, kept []statement) Chains {
	chains, _ := Chains{{roots[Exchange]}, {roots[Partner]}}.follow(kept)
	for _, side := range Sides {
		for {
			index := slices.IndexFunc(kept, func(s statement) bool { return s.next == chains[side][0] && !chains.Has(s.signer) })
			if index < 0 {
				break
			}
			chains[side] = append([]Key{kept[index].signer}, chains[side]...)
		}
	}
	return chains
}
