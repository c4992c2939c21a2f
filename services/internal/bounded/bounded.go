// Package bounded decodes protobuf from others. Two bytes can stand for a struct of a hundred, so a limit on a
// message's size is no limit on its memory: the parts are counted first.
package bounded

import (
	"errors"
	"fmt"

	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// messageWeight is about how many list items take the memory of one message.
const messageWeight = 5

// Usual is enough messages for one whose bulk is opaque bytes.
const Usual = 4096

// ErrTooManyParts is wrapped by the refusal.
var ErrTooManyParts = errors.New("the message has too many parts")

// Unmarshal fails if decoding would take more memory than this many nested messages.
func Unmarshal(data []byte, message proto.Message, messages int) error {
	if err := count(data, message.ProtoReflect().Descriptor(), messages); err != nil {
		return err
	}
	return proto.Unmarshal(data, message)
}

func count(data []byte, descriptor protoreflect.MessageDescriptor, messages int) error {
	if spend(data, descriptor, messages*messageWeight) < 0 {
		return fmt.Errorf("%w: the limit is %d nested messages", ErrTooManyParts, messages)
	}
	return nil
}

// spend gives what is left of a budget. It stops at malformed data, where decoding stops too.
func spend(data []byte, descriptor protoreflect.MessageDescriptor, budget int) int {
	for len(data) > 0 && budget >= 0 {
		number, kind, length := protowire.ConsumeField(data)
		if length < 0 {
			break
		}
		switch field := descriptor.Fields().ByNumber(number); {
		case field == nil || kind != protowire.BytesType:
		case field.Message() != nil:
			budget = spend(Payload(data), field.Message(), budget-messageWeight)
		case field.IsList():
			budget--
		}
		data = data[length:]
	}
	return budget
}

// Payload is the content of the well-formed, length-delimited field at the start of data.
func Payload(data []byte) []byte {
	_, _, tag := protowire.ConsumeTag(data)
	content, _ := protowire.ConsumeBytes(data[tag:])
	return content
}

// Codec is gRPC's, but for requests that hold at most this many messages.
func Codec(messages int) encoding.CodecV2 {
	return codec{encoding.GetCodecV2(grpcproto.Name), messages}
}

type codec struct {
	encoding.CodecV2
	messages int
}

func (c codec) Unmarshal(data mem.BufferSlice, message any) error {
	return Unmarshal(data.Materialize(), message.(proto.Message), c.messages)
}
