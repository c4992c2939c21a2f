package upstream

import (
	"context"
	"net/netip"
	"time"

	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/placement/internal/ledger"
)

const (
	sendEvery = time.Second
	sendLimit = 30 * time.Second
	// A batch stays well within what the registry reads. Its items are records and violations.
	batchBytes = 512 << 10
	batchItems = 500
)

// Record notes the contracts of each port whose agent has reported, and writes what has changed to disk. Calls must
// not overlap.
func (r *Registry) Record(now time.Time, reported map[uint32][]*pb.ContractRecord) {
	list, decided := r.List(), r.Admission()
	r.mutex.Lock()
	r.ledger.Observe(now, ledger.Sight{
		Reported: reported,
		Removed: func(position uint32) bool {
			_, listed := list.Ports[position]
			return list.Version > 0 && !listed
		},
		Stopped: func(record *pb.ContractRecord) bool {
			prefix, _ := netip.ParsePrefix(record.Prefix)
			return decided.Stop(now, record.Asn, prefix) != nil
		},
	})
	revision, records := r.ledger.Revision(), r.ledger.All()
	r.mutex.Unlock()
	if revision == r.saved {
		return
	}
	err := r.folder.Save(recordsFile, &pb.RecordContractsRequest{Records: records})
	if err == nil {
		r.saved = revision
	} else if !r.failed {
		r.log.Error("cannot save the records of contracts, so a restart would lose those that the registry lacks", "error", err)
	}
	r.failed = err != nil
}

func (r *Registry) sendRecords(ctx context.Context, client pb.RegistryServiceClient, works func()) error {
	// An empty batch shows whether the call works.
	unsent := []*pb.ContractRecord{}
	for {
		batch := firstBatch(unsent)
		if err := r.send(ctx, client, batch); err != nil {
			return err
		}
		works()
		for unsent = unsent[len(batch):]; len(unsent) == 0; {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(sendEvery):
			}
			r.mutex.Lock()
			unsent = r.ledger.Unsent()
			r.mutex.Unlock()
		}
	}
}

func firstBatch(records []*pb.ContractRecord) []*pb.ContractRecord {
	var bytes, items int
	for index, record := range records {
		bytes, items = bytes+proto.Size(record), items+1+len(record.Violations)
		if index > 0 && (bytes > batchBytes || items > batchItems) {
			return records[:index]
		}
	}
	return records
}

func (r *Registry) send(ctx context.Context, client pb.RegistryServiceClient, batch []*pb.ContractRecord) error {
	ctx, cancel := context.WithTimeout(ctx, sendLimit)
	defer cancel()
	response, err := client.RecordContracts(ctx, &pb.RecordContractsRequest{Records: batch})
	if err != nil {
		return err
	}
	if len(response.Skipped) > 0 {
		r.log.Error("the registry did not store some records", "count", len(response.Skipped), "first", response.Skipped[0])
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.ledger.Confirm(batch)
	return nil
}
