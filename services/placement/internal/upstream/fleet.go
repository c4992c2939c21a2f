package upstream

import (
	"context"
	"time"

	pb "ixward/proto/go/registry/v1"
)

const fleetEvery = 2 * time.Second

// ShowFleet replaces what the registry is told next. It is not kept on disk, since each round makes it anew.
func (r *Registry) ShowFleet(status *pb.FleetStatus) { r.fleet.Store(status) }

// sendFleet sends no status twice, so the registry can tell when the rounds have stopped.
func (r *Registry) sendFleet(ctx context.Context, client pb.RegistryServiceClient, works func()) error {
	for {
		if status := r.fleet.Swap(nil); status != nil {
			limited, cancel := context.WithTimeout(ctx, sendLimit)
			_, err := client.RecordFleetStatus(limited, &pb.RecordFleetStatusRequest{Status: status})
			if cancel(); err != nil {
				return err
			}
			works()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(fleetEvery):
		}
	}
}
