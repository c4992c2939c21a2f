// Package members follows the directory, to know whose key is whose. It believes the exchange's own registry and checks
// no signatures: members do not trust placement, and each enclave checks them for itself.
package members

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	directorypb "ixward/proto/go/directory/v1"
	registrypb "ixward/proto/go/registry/v1"
	"ixward/services/placement/internal/keys"
)

const (
	watchProtocol = 1
	format        = 1
	maxWatchBytes = 65 << 20
	retryAfter    = 2 * time.Second
)

// List is one version of the directory, less the revoked keys. It never changes.
type List struct {
	// 0 while there is no directory.
	Version uint64
	Expires time.Time
	// Each member's position by its key, and its AS number by its position.
	Positions map[keys.Key]uint32
	ASNs      map[uint32]uint32
}

// Follower is safe for concurrent use.
type Follower struct {
	path string
	log  *slog.Logger
	list atomic.Pointer[List]
}

// Open starts from the copy in a file, if there is one, so that a filter can start while the registry is down.
func Open(path string, log *slog.Logger) (*Follower, error) {
	f := &Follower{path: path, log: log}
	f.list.Store(&List{})
	stored, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	} else if err != nil {
		return nil, err
	}
	var signed directorypb.SignedDirectory
	if err = proto.Unmarshal(stored, &signed); err == nil {
		err = f.accept(&signed)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged, so delete it: %w", path, err)
	}
	return f, nil
}

// List is the newest.
func (f *Follower) List() *List { return f.list.Load() }

// Follow watches a registry until ctx ends.
func (f *Follower) Follow(ctx context.Context, dial func() (*grpc.ClientConn, error)) {
	for warned := ""; ; {
		err := f.watch(ctx, dial, func() { warned = "" })
		if ctx.Err() == nil && err.Error() != warned {
			f.log.Warn("cannot follow the registry, so the last directory stays in use", "version", f.List().Version, "error", err)
			warned = err.Error()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryAfter):
		}
	}
}

func (f *Follower) watch(ctx context.Context, dial func() (*grpc.ClientConn, error), works func()) error {
	conn, err := dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	request := &registrypb.WatchDirectoryRequest{Protocol: watchProtocol, Version: f.List().Version}
	stream, err := registrypb.NewRegistryServiceClient(conn).WatchDirectory(ctx, request, grpc.MaxCallRecvMsgSize(maxWatchBytes))
	if err != nil {
		return err
	}
	for {
		response, err := stream.Recv()
		if err != nil {
			return err
		}
		if response.Directory == nil {
			continue
		}
		if err := f.accept(response.Directory); err != nil {
			return err
		}
		works()
		f.log.Info("following the directory", "version", f.List().Version, "members", len(f.List().Positions))
		if err := f.save(response.Directory); err != nil {
			f.log.Error("cannot keep a copy of the directory, so a restart will need the registry", "error", err)
		}
	}
}

func (f *Follower) accept(signed *directorypb.SignedDirectory) error {
	if signed.Format != format {
		return fmt.Errorf("the directory has format %d, and placement reads %d", signed.Format, format)
	}
	var directory directorypb.Directory
	if err := proto.Unmarshal(signed.Directory, &directory); err != nil {
		return err
	}
	if known := f.List().Version; directory.Version < known {
		return fmt.Errorf("the directory went back from version %d to %d", known, directory.Version)
	}
	revoked := map[string]bool{}
	for _, each := range signed.Statements {
		var statement directorypb.Statement
		if err := proto.Unmarshal(each.Statement, &statement); err != nil {
			return err
		}
		for _, key := range statement.GetRevocation().GetKeys() {
			revoked[string(key)] = true
		}
	}
	list := &List{directory.Version, time.Unix(int64(directory.Expires), 0), map[keys.Key]uint32{}, map[uint32]uint32{}}
	for _, member := range directory.Members {
		list.ASNs[member.Position] = member.Asn
		if len(member.Key) == len(keys.Key{}) && !revoked[string(member.Key)] {
			list.Positions[keys.Key(member.Key)] = member.Position
		}
	}
	f.list.Store(list)
	return nil
}

// save replaces the copy in one step, so that a crash cannot leave half of it.
func (f *Follower) save(signed *directorypb.SignedDirectory) error {
	encoded, err := proto.Marshal(signed)
	if err != nil {
		return err
	}
	file, err := os.Create(f.path + ".new")
	if err != nil {
		return err
	}
	_, err = file.Write(encoded)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), f.path)
}
