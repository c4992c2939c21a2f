package front

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// A frame starts with a byte of flags and four of length.
const (
	frameHeader  = 5
	trailerFrame = 0x80
)

// Browser calls as the portal's pages do: gRPC-Web over HTTP/2, with gzip. Generated clients take it as a connection.
type Browser struct {
	*http.Client
	// An ID token, or empty for nobody.
	Token  string
	origin string
}

// Browser trusts the front's certificate.
func (f *Front) Browser(token string) (*Browser, error) {
	certificate, err := os.ReadFile(f.Certificate)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	transport := &http.Transport{
		TLSClientConfig:   &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS13},
		ForceAttemptHTTP2: true,
	}
	return &Browser{&http.Client{Transport: transport}, token, f.URL}, err
}

// NewStream fails: the portal has no streams.
func (b *Browser) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, status.Error(codes.Unimplemented, "the portal makes only unary calls")
}

// Invoke makes one call.
func (b *Browser) Invoke(ctx context.Context, method string, in, out any, _ ...grpc.CallOption) error {
	frame, err := proto.MarshalOptions{}.MarshalAppend(make([]byte, frameHeader), in.(proto.Message))
	if err != nil {
		return err
	}
	binary.BigEndian.PutUint32(frame[1:], uint32(len(frame)-frameHeader))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.origin+method, bytes.NewReader(frame))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/grpc-web+proto")
	if b.Token != "" {
		request.Header.Set("Authorization", "Bearer "+b.Token)
	}
	response, err := b.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	return decode(response, body, out.(proto.Message))
}

// decode finds the status in the last frame, or in the headers of an answer that has none.
func decode(response *http.Response, body []byte, out proto.Message) error {
	for len(body) >= frameHeader {
		end := frameHeader + int(binary.BigEndian.Uint32(body[1:]))
		if end > len(body) {
			break
		} else if body[0] == trailerFrame {
			for line := range strings.Lines(string(body[frameHeader:end])) {
				name, value, _ := strings.Cut(line, ":")
				response.Header.Set(name, strings.TrimSpace(value))
			}
		} else if err := proto.Unmarshal(body[frameHeader:end], out); err != nil {
			return err
		}
		body = body[end:]
	}
	code, err := strconv.ParseUint(response.Header.Get("Grpc-Status"), 10, 32)
	if err != nil {
		return fmt.Errorf("the answer, with HTTP status %s, has no gRPC status", response.Status)
	}
	message, _ := url.PathUnescape(response.Header.Get("Grpc-Message"))
	return status.Error(codes.Code(code), message)
}
