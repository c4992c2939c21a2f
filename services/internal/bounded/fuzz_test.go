package bounded

import (
	"errors"
	"slices"
	"testing"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "ixward/proto/go/directory/v1"
)

// nested counts the messages inside one that has no maps.
func nested(message protoreflect.Message) (count int) {
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for index := range value.List().Len() {
				count += 1 + nested(value.List().Get(index).Message())
			}
		default:
			count += 1 + nested(value.Message())
		}
		return true
	})
	return count
}

func FuzzFileCodec(f *testing.F) {
	seed, err := proto.Marshal(&pb.Member{Asn: 1, Name: "a", Key: []byte{1}, Addresses: [][]byte{{2}, {}}, SurelinkEndpoints: []*pb.SurelinkEndpoint{{Port: 1}}})
	if err != nil {
		f.Fatal(err)
	}
	for cut := range seed {
		f.Add(slices.Concat(seed, seed[:cut]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, want pb.Member
		err, plain := FileCodec().Unmarshal(mem.BufferSlice{mem.SliceBuffer(data)}, &got), Unmarshal(data, &want, Usual)
		if (err == nil) != (plain == nil) || err == nil && !proto.Equal(&got, &want) {
			t.Fatalf("got %v and %v, want %v and %v", &got, err, &want, plain)
		}
	})
}

func FuzzBounded(f *testing.F) {
	const limit = 8
	seed, err := proto.Marshal(&pb.Directory{
		Members:        []*pb.Member{{Addresses: [][]byte{{192, 0, 2, 1}}, SurelinkEndpoints: []*pb.SurelinkEndpoint{{Port: 1}}}},
		Authorisations: []*pb.Authorisation{{Origins: []uint32{64500}, Prefixes: []*pb.PrefixRange{{Length: 8}}}},
	})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		var message pb.Directory
		err := Unmarshal(data, &message, limit)
		// What was decoded before an error took memory too.
		if count := nested(message.ProtoReflect()); count > limit {
			t.Fatalf("%d messages were decoded, with the outcome %v", count, err)
		}
		if errors.Is(err, ErrTooManyParts) && len(data) <= 2*limit {
			t.Fatal("a message that is too short to pass the limit is refused")
		}
	})
}
