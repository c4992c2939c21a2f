package api

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

// limitBody bounds the time that a request may take to arrive, and the bytes of one that anyone may send.
func limitBody(request *http.Request, call *http.ResponseController, rule rule) error {
	limit := readLimit
	if rule.maxBytes == upload {
		limit = uploadLimit
	}
	request.Body = timedBody{request.Body, limit}
	if rule.callers == anyone {
		request.Body = &openBody{ReadCloser: request.Body}
	}
	return call.SetReadDeadline(time.Now().Add(limit))
}

// timedBody names the limit that a read has passed.
type timedBody struct {
	io.ReadCloser
	limit time.Duration
}

func (b timedBody) Read(into []byte) (int, error) {
	count, err := b.ReadCloser.Read(into)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the request may take %.0f s to arrive", b.limit.Seconds())
	}
	return count, err
}

// openBytes is below what gRPC reads ahead of a handler, so the limit is met even while the handler is held up.
const openBytes = 16 << 10

// openBody is all that a call to health or reflection sends. A caller that reads no answers holds its handler up, and
// its unread requests would then fill the window of the proxy's connection, which every other caller shares.
type openBody struct {
	io.ReadCloser
	read int
}

func (b *openBody) Read(into []byte) (int, error) {
	count, err := b.ReadCloser.Read(into)
	if b.read += count; b.read <= openBytes {
		return count, err
	}
	// It ends with the call, which closes the body.
	go func() { _, _ = io.Copy(io.Discard, b.ReadCloser) }()
	return 0, fmt.Errorf("a call to health or reflection may send %d bytes in all", openBytes)
}
