package link

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/internal/bounded"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/store"
)

const (
	heartbeat  = 10 * time.Second
	retryPause = 500 * time.Millisecond
	// roundPause lets a burst of changes gather into one directory, and keeps within a proxy's rate limits.
	roundPause = 50 * time.Millisecond
	roundLimit = 2 * time.Minute
	// A draft is refused in good faith when the partner's claims change while it is on its way.
	toleratedRefusals = 3
)

// Exchange dials the partner's registry and drafts the directories.
type Exchange struct {
	Store    *store.Store
	Endpoint string
	CA       func() *x509.CertPool
	Log      *slog.Logger

	// Why the last round failed, or empty.
	problem string
}

// Run keeps the link up until ctx ends. One replica at a time may run it.
func (e *Exchange) Run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := e.connect(ctx); ctx.Err() == nil {
			e.report(ctx, err)
		}
		store.Pause(ctx, retryPause)
	}
}

func (e *Exchange) report(ctx context.Context, err error) {
	problem := status.Convert(err).Message()
	if problem != e.problem && err != nil {
		e.Log.Warn("cannot co-sign with the partner, so the directory stays as it is", "error", problem)
	} else if problem != e.problem {
		e.Log.Info("co-signing with the partner again")
	}
	e.problem = problem
	if err := note(ctx, e.Store, problem); err != nil {
		e.Log.Debug("cannot store the link's state", "error", err)
	}
}

// SelfSigned is a certificate that only carries a key.
func SelfSigned(signer directory.Signer) (tls.Certificate, error) {
	template := &x509.Certificate{
		DNSNames:    []string{"ixward"},
		NotAfter:    time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), // RFC 5280 4.1.2.5: no expiry
		NotBefore:   time.Unix(0, 0),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	key := signer.TLSKey()
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

func (e *Exchange) connect(ctx context.Context) error {
	certificate, err := SelfSigned(e.Store.Operator.Signer)
	if err != nil {
		return err
	}
	conn, err := grpc.NewClient("passthrough:///"+e.Endpoint,
		grpc.WithTransportCredentials(credentials.NewTLS(&tls.Config{
			RootCAs:    e.CA(),
			MinVersion: tls.VersionTLS13,
			// Whatever authorities the server names, which would otherwise hold back a self-signed certificate.
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil },
		})),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: heartbeat, Timeout: heartbeat}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessageBytes), grpc.ForceCodecV2(bounded.Codec(bounded.Usual))))
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, succession := range e.Store.Current().Publication.Successions() {
		ctx = metadata.AppendToOutgoingContext(ctx, SuccessionHeader, string(directory.Marshal(succession)))
	}
	partner := pb.NewPeerServiceClient(conn)
	group, ctx := errgroup.WithContext(ctx)
	stream, err := partner.Follow(ctx, &pb.FollowRequest{})
	if err == nil {
		_, err = stream.Recv()
	}
	if err != nil {
		return e.unreachable(err)
	}
	nudged := make(chan struct{}, 1)
	group.Go(func() error {
		for {
			if _, err := stream.Recv(); err != nil {
				return e.unreachable(err)
			}
			select {
			case nudged <- struct{}{}:
			default:
			}
		}
	})
	group.Go(func() error { return e.rounds(ctx, partner, nudged) })
	return group.Wait()
}

func (e *Exchange) unreachable(err error) error {
	if status.Code(err) == codes.PermissionDenied {
		return fmt.Errorf("the registry at %s does not take %s for the exchange's root key: check its role and its peer.root-key",
			e.Endpoint, e.Store.Operator.Signer.Public)
	}
	return fmt.Errorf("the partner's registry at %s: %s", e.Endpoint, status.Convert(err).Message())
}

func (e *Exchange) rounds(ctx context.Context, partner pb.PeerServiceClient, nudged <-chan struct{}) error {
	current := round{Exchange: e, partner: partner}
	for failures := 0; ; {
		view := e.Store.Current()
		err := current.run(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		wait := heartbeat
		if failures++; err == nil {
			failures = 0
		} else {
			wait = min(time.Duration(failures)*retryPause, heartbeat)
		}
		if err == nil || failures >= toleratedRefusals || !errors.Is(err, errRefused) {
			if e.report(ctx, err); current.told != e.problem {
				current.told, wait = e.problem, 0
			}
		}
		store.Pause(ctx, roundPause)
		if failures >= toleratedRefusals {
			// A round's own writes wake both registries, so a lasting failure would otherwise spin.
			store.Pause(ctx, retryPause)
		}
		select {
		case <-ctx.Done():
		case <-view.Superseded:
		case <-nudged:
		case <-time.After(wait):
		}
	}
}
