package server_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"slices"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
)

type directoryStream = grpc.ServerStreamingClient[pb.WatchDirectoryResponse]

// watcher checks all that it is sent as a route server would, with none of the registry's code.
type watcher struct {
	t       testing.TB
	stream  directoryStream
	roots   [2][]byte
	revoked map[string]bool
	signed  *directorypb.SignedDirectory
	*directorypb.Directory
}

func openStream(ctx context.Context, client pb.RegistryServiceClient) directoryStream {
	stream := must(client.WatchDirectory(ctx, &pb.WatchDirectoryRequest{Protocol: 1}))
	must(stream.Recv())
	return stream
}

// endOf reads a stream to its end.
func endOf(stream directoryStream) (err error) {
	for err == nil {
		_, err = stream.Recv()
	}
	return err
}

func (p pair) watch(o *operator) *watcher {
	w := &watcher{t: o.t, roots: [2][]byte{p.exchange.root.Public[:], p.partner.root.Public[:]}, revoked: map[string]bool{}, Directory: &directorypb.Directory{}}
	w.moveTo(o)
	return w
}

func (w *watcher) moveTo(o *operator) {
	w.stream = must(o.as(o.routeServer).WatchDirectory(o.t.Context(), &pb.WatchDirectoryRequest{Protocol: 1, Version: w.Version}))
}

func (w *watcher) next() *pb.WatchDirectoryResponse {
	w.t.Helper()
	var response *pb.WatchDirectoryResponse
	received := make(chan error, 1)
	go func() {
		var err error
		response, err = w.stream.Recv()
		received <- err
	}()
	select {
	case err := <-received:
		if err != nil {
			w.t.Fatal(err)
		}
	case <-time.After(patience):
		w.t.Fatalf("nothing came after %.2000s", w.Directory)
	}
	if response.Directory != nil {
		w.takeStatements(response.Directory.Statements)
		w.takeDirectory(response.Directory)
	}
	return response
}

func (w *watcher) until(holds func() bool) {
	w.t.Helper()
	for w.Version == 0 || !holds() {
		w.next()
	}
}

// untilListed waits for a directory with exactly these keys, by position.
func (w *watcher) untilListed(keys ...key) {
	w.t.Helper()
	w.until(func() bool {
		return slices.EqualFunc(w.Members, keys, func(member *directorypb.Member, k key) bool { return bytes.Equal(member.Key, k.Public[:]) })
	})
}

func holds(domain string, message []byte, signature *directorypb.Signature) bool {
	return ed25519.Verify(signature.Key, append([]byte(domain+"\x00"), message...), signature.Signature)
}

func (w *watcher) takeStatements(statements []*directorypb.SignedStatement) {
	for _, signed := range slices.Repeat(statements, len(statements)) {
		var statement directorypb.Statement
		check(proto.Unmarshal(signed.Statement, &statement))
		side := slices.IndexFunc(w.roots[:], func(root []byte) bool { return bytes.Equal(root, signed.Signature.Key) })
		switch {
		case !holds("ixward statement 1", signed.Statement, signed.Signature):
			w.t.Fatal("a statement is forged")
		case side >= 0 && statement.GetSuccession() != nil:
			w.roots[side] = statement.GetSuccession().NextKey
		case side >= 0:
			for _, revoked := range statement.GetRevocation().Keys {
				w.revoked[string(revoked)] = true
			}
		}
	}
}

func (w *watcher) takeDirectory(signed *directorypb.SignedDirectory) {
	for _, root := range w.roots {
		if !slices.ContainsFunc(signed.Signatures, func(s *directorypb.Signature) bool {
			return bytes.Equal(s.Key, root) && holds("ixward directory 1", signed.Directory, s)
		}) {
			w.t.Fatal("a directory lacks a root key's signature")
		}
	}
	next := &directorypb.Directory{}
	check(proto.Unmarshal(signed.Directory, next))
	if next.Version < w.Version || next.Width < w.Width || next.Version == w.Version && !proto.Equal(next, w.Directory) {
		w.t.Fatalf("%v does not follow %v", next, w.Directory)
	}
	holders := map[uint32]uint32{}
	for _, member := range w.Members {
		holders[member.Position] = member.Asn
	}
	for _, member := range next.Members {
		if member.Position < w.Width && holders[member.Position] != member.Asn {
			w.t.Fatalf("position %d changed hands", member.Position)
		}
	}
	w.signed, w.Directory = signed, next
}
