package upstream

import (
	"context"
	"fmt"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	directorypb "ixward/proto/go/directory/v1"
	pb "ixward/proto/go/registry/v1"
	"ixward/services/internal/admission"
	"ixward/services/placement/internal/members"
)

const (
	watchProtocol = 1
	maxWatchBytes = 65 << 20
)

func (r *Registry) watchDirectory(ctx context.Context, client pb.RegistryServiceClient, works func()) error {
	request := &pb.WatchDirectoryRequest{Protocol: watchProtocol, Version: r.List().Version}
	stream, err := client.WatchDirectory(ctx, request, grpc.MaxCallRecvMsgSize(maxWatchBytes))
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
		if err := r.acceptDirectory(response.Directory); err != nil {
			return err
		}
		r.keepCopy(directoryFile, response.Directory)
		r.log.Info("following the directory", "version", r.List().Version, "members", len(r.List().Positions))
		works()
	}
}

func (r *Registry) acceptDirectory(signed *directorypb.SignedDirectory) error {
	list, err := members.Read(signed)
	if err != nil {
		return err
	}
	if known := r.List().Version; list.Version < known {
		return fmt.Errorf("the directory went back from version %d to %d", known, list.Version)
	}
	r.list.Store(list)
	return nil
}

func (r *Registry) watchAdmission(ctx context.Context, client pb.RegistryServiceClient, works func()) error {
	stream, err := client.WatchAdmission(ctx, &pb.WatchAdmissionRequest{}, grpc.MaxCallRecvMsgSize(maxWatchBytes))
	if err != nil {
		return err
	}
	for {
		decided, err := stream.Recv()
		if err != nil {
			return err
		}
		r.acceptAdmission(decided)
		r.keepCopy(admissionFile, decided)
		r.log.Info("following the quotas and stops", "quotas", len(decided.Quotas), "stops", len(decided.Stops))
		works()
	}
}

func (r *Registry) acceptAdmission(decided *pb.WatchAdmissionResponse) {
	r.admission.Store(new(admission.New(decided)))
}

func (r *Registry) keepCopy(name string, message proto.Message) {
	if err := r.folder.Save(name, message); err != nil {
		r.log.Error("cannot keep a copy, so a restart will need the registry", "file", name, "error", err)
	}
}
