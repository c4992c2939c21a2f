package directory

import (
	"bytes"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/directory/v1"
)

func FuzzDirectory(f *testing.F) {
	f.Add(signedVersion(1).Directory)
	known := must(decode(signedVersion(1).Directory, nil)).records
	f.Fuzz(func(t *testing.T, content []byte) {
		read, err := decode(content, nil)
		cached, cachedErr := decode(content, known)
		if (err == nil) != (cachedErr == nil) {
			t.Fatalf("known records change the outcome from %v to %v", err, cachedErr)
		}
		if err != nil {
			return
		}
		encoded := read.Encode()
		if !bytes.Equal(cached.Encode(), encoded) {
			t.Fatal("known records change the directory")
		}
		if again, err := decode(encoded, nil); err != nil || !bytes.Equal(again.Encode(), encoded) {
			t.Fatalf("the directory does not survive encoding: %v", err)
		}
	})
}

func FuzzPublication(f *testing.F) {
	f.Add(Marshal(signedVersion(2)))
	current, signed := atVersion(1, asPartner), [][]byte{signedVersion(1).Directory, signedVersion(2).Directory}
	f.Fuzz(func(t *testing.T, data []byte) {
		var message pb.SignedDirectory
		if proto.Unmarshal(data, &message) != nil {
			return
		}
		merged, err := current.Merge(&message, nil)
		if err != nil {
			return
		}
		if !slices.ContainsFunc(signed, func(content []byte) bool { return bytes.Equal(content, merged.content) }) {
			t.Fatal("a directory that nobody signed is accepted")
		}
		if merged.Chains.Ends() != current.Chains.Ends() {
			t.Fatal("a root key changes with no succession")
		}
	})
}

func FuzzStatement(f *testing.F) {
	f.Add(exchange.succession(successor.Public).signed.Statement)
	f.Add(exchange.revocation(map[Key]bool{{3}: true, {4}: true}).signed.Statement)
	f.Fuzz(func(t *testing.T, content []byte) {
		signature := exchange.sign(statementDomain, content)
		read, err := parseStatement(&pb.SignedStatement{Statement: content, Signature: signature})
		if err != nil {
			return
		}
		if !read.genuine() || read.signer != exchange.Public || read.isSuccession() == (read.revoked != nil) {
			t.Fatal("the statement is not the signer's, or is not of exactly one kind")
		}
		read.signed.Statement = slices.Concat(content, []byte{0})
		if read.genuine() {
			t.Fatal("a changed statement is genuine")
		}
	})
}
