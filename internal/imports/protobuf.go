package imports

// Code from a protoc before 3.19 makes its descriptors one by one. Since release 4, protobuf's
// native runtime refuses that, and only the slow one in Python still allows it.
// Source: _CheckCalledFromGeneratedFile in google/protobuf/descriptor.py.

const (
	descriptorModule = "google.protobuf.descriptor"
	nativeProtobuf   = "google._upb._message"
	protobufRuntime  = "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"
)

// checkDescriptor raises for a class whose construction protobuf refuses.
func (f *follower) checkDescriptor(c *class) {
	if c.module.name != descriptorModule || (c.def.Name != "FieldDescriptor" && c.def.Name != "EnumValueDescriptor") {
		return
	}
	// The package's own modules make them only for the slow runtime.
	native := f.modules[nativeProtobuf]
	if native == nil || native.failure != nil || !f.cannotDoWithout() || f.frame.calls > 0 {
		return
	}
	if chosen, isSet := f.externalItem("os.environ", text(protobufRuntime)); isSet == boolean(false) || chosen == text("upb") {
		const message = "Descriptors cannot be created directly."
		f.raise("TypeError", &Fault{Kind: Refusal, Module: c.module.name, File: c.module.file, Message: message})
	}
}
