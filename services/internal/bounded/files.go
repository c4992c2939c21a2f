package bounded

import (
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// FileCodec is Codec(Usual) for requests whose own fields hold large files. It makes one copy fewer of those.
func FileCodec() encoding.CodecV2 { return fileCodec{Codec(Usual)} }

type fileCodec struct{ encoding.CodecV2 }

func (fileCodec) Unmarshal(data mem.BufferSlice, into any) error {
	rest, message := data.Materialize(), into.(proto.Message).ProtoReflect()
	if err := count(rest, message.Descriptor(), Usual); err != nil {
		return err
	}
	for len(rest) > 0 {
		number, kind, length := protowire.ConsumeField(rest)
		if length < 0 {
			return protowire.ParseError(length)
		}
		switch field := message.Descriptor().Fields().ByNumber(number); {
		case field == nil || field.Kind() != protoreflect.BytesKind || kind != protowire.BytesType:
			if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(rest[:length], message.Interface()); err != nil {
				return err
			}
		case field.IsList():
			message.Mutable(field).List().Append(protoreflect.ValueOfBytes(Payload(rest)))
		default:
			message.Set(field, protoreflect.ValueOfBytes(Payload(rest)))
		}
		rest = rest[length:]
	}
	return nil
}
