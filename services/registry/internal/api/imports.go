package api

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net/http"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// imports keeps any number of them within the memory that the largest one takes.
type imports struct {
	// The bytes of those that are open, and the one that is being parsed and applied.
	room, turn *semaphore.Weighted
}

func newImports() imports { return imports{semaphore.NewWeighted(upload), semaphore.NewWeighted(1)} }

// reserve reads no more than the length that precedes a gRPC message, and puts that back.
func (i imports) reserve(request *http.Request) (release func(), err error) {
	var prefix [5]byte
	if _, err := io.ReadFull(request.Body, prefix[:]); err != nil {
		return nil, status.Errorf(codes.Unavailable, "the import did not arrive: %v", err)
	}
	size := int64(binary.BigEndian.Uint32(prefix[1:]))
	if size > upload {
		return nil, status.Errorf(codes.ResourceExhausted, "an import may have at most %d MiB", upload>>20)
	}
	if !i.room.TryAcquire(size) {
		return nil, status.Errorf(codes.Unavailable, "the imports in progress may have %d MiB together: try again", upload>>20)
	}
	request.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(prefix[:]), request.Body), request.Body}
	return func() { i.room.Release(size) }, nil
}

// inTurn runs one handler at a time.
func (i imports) inTurn(ctx context.Context, handle func() (any, error)) (any, error) {
	if err := i.turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer i.turn.Release(1)
	return handle()
}
