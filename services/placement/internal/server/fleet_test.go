package server_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/protobuf/proto"

	pb "ixward/proto/go/placement/v1"
	registrypb "ixward/proto/go/registry/v1"
)

func (e *exchange) RecordFleetStatus(
	_ context.Context,
	request *registrypb.RecordFleetStatusRequest,
) (*registrypb.RecordFleetStatusResponse, error) {
	e.fleet.Store(request.Status)
	return &registrypb.RecordFleetStatusResponse{}, nil
}

func TestTheRegistryLearnsWhatEachInstanceHolds(t *testing.T) {
	e, a := running(t), &agent{report: contract()}
	used, avoided := instance('a'), instance('b')
	used.Enclave, avoided.Enclave = pb.Enclave_ENCLAVE_SIMULATED, pb.Enclave_ENCLAVE_SGX
	used.Holdings = []*pb.Holding{{Prefix: "192.0.2.0/24", Rules: 10, Rate: 5000, Expires: math.MaxUint64}}
	a.report.Contracts[0].Avoid, a.report.Contracts[0].Steering = [][]byte{
		avoided.Id,
		avoided.Id,
	}, []*pb.Share{
		{Instance: used.Id, Weight: 1},
	}
	a.connect(e)
	for _, host := range []*pb.InstanceRequest{used, avoided} {
		talk(
			&a.peers,
			must(e.client(e.host).Instance(t.Context())),
			host,
			func(orders *pb.InstanceResponse) { host.Obeyed = orders.Serial },
		)
	}
	want := &registrypb.FilterInstance{
		Id:         used.Id,
		Endpoint:   used.Endpoint,
		Enclave:    used.Enclave,
		Rules:      10,
		MaxRules:   1000,
		Rate:       5000,
		Bandwidth:  1e9,
		SliceCount: 1,
		Slices:     []*registrypb.FilterSlice{{Asn: 64500, Prefix: "192.0.2.0/24", Rules: 10, Rate: 5000}},
	}
	a.until(t, func() bool {
		shown := e.fleet.Load().GetInstances()
		return len(shown) == 2 && proto.Equal(shown[0], want) && shown[1].AvoidedBy == 1 &&
			shown[1].Enclave == avoided.Enclave
	})
	a.until(t, func() bool {
		select {
		case record := <-e.recorded:
			return len(record.Instances) > 0 && assert.True(t, record.Simulated)
		default:
			return false
		}
	})
}
