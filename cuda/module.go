package cuda

import (
	"cmp"
	"errors"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Module is GPU code that has been loaded into a context.
type Module struct{ object }

// LoadModule loads PTX, a cubin or a fat binary.
func (c *Context) LoadModule(image []byte) (*Module, error) {
	if len(image) == 0 {
		return nil, badArgument("the module is empty")
	}
	const errorLog, errorLogSize = 5, 6
	m := new(Module)
	log := make([]byte, 4096)
	terminated := append(slices.Clip(image), 0)
	options := [...]int32{errorLog, errorLogSize}
	values := struct {
		log  *byte
		size uintptr
	}{&log[0], uintptr(len(log))}
	err := m.create(c, c.driver, "cuModuleLoadDataEx", "cuModuleUnload", uintptr(unsafe.Pointer(&terminated[0])),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values)))
	if err != nil {
		return nil, withLog(err, log)
	}
	return m, nil
}

// withLog adds a compiler's messages to the error of its call.
func withLog(err error, log []byte) error {
	if e, ok := errors.AsType[*Error](err); ok && e.Code != 0 && goString(log) != "" {
		e.Message += ": " + goString(log)
	}
	return err
}

// Close unloads the module, which ends its kernels' use.
func (m *Module) Close() error { return m.destroy() }

// Kernel is a function that runs on the GPU.
type Kernel struct {
	module         *Module
	name           string
	handle, launch uintptr
	// sizes has the size of each parameter. It is nil with a driver that does not tell.
	sizes []uintptr
}

// Kernel returns a function of the module. In C++ it must be declared extern "C".
func (m *Module) Kernel(name string) (*Kernel, error) {
	k := &Kernel{module: m, name: name}
	c := m.context
	err := c.use(func() (err error) {
		if k.launch, err = c.driver.Symbol("cuLaunchKernel"); err != nil {
			return err
		}
		err = c.driver.Call("cuModuleGetFunction", uintptr(unsafe.Pointer(&k.handle)), m.handle, uintptr(unsafe.Pointer(cString(name))))
		if err != nil {
			return err
		}
		k.readSizes()
		return nil
	}, &m.object)
	if err != nil {
		return nil, err
	}
	return k, nil
}

// readSizes asks for one parameter after another, until the driver refuses the number.
func (k *Kernel) readSizes() {
	const firstRelease, invalidValue = 12040, 1
	c := k.module.context
	sizes := []uintptr{}
	if release, _ := c.device.stack.start(); release < firstRelease {
		return
	}
	for {
		var offset, size uintptr
		err := c.driver.Call("cuFuncGetParamInfo", k.handle, uintptr(len(sizes)),
			uintptr(unsafe.Pointer(&offset)), uintptr(unsafe.Pointer(&size)))
		if e, ok := errors.AsType[*Error](err); ok {
			if e.Code == invalidValue {
				k.sizes = sizes
			}
			return
		}
		sizes = append(sizes, size)
	}
}

// Dim is a size in up to three dimensions. Y and Z count as 1 if they are 0.
type Dim struct{ X, Y, Z uint32 }

// Launch says how to run a kernel.
type Launch struct {
	// Grid counts blocks, and Block the threads in each.
	Grid, Block Dim
	// SharedBytes is the dynamic shared memory of each block.
	SharedBytes uint32
	Stream      *Stream
}

// Arg is an argument of a kernel, made by [Value] or [Buffer.Arg].
type Arg struct {
	bits   uint64
	size   uintptr
	buffer *object
}

// Value passes a number. Its type must be the parameter's: int32 for C's int.
func Value[T Number](value T) Arg {
	arg := Arg{size: sizeOf[T](1)}
	*(*T)(unsafe.Pointer(&arg.bits)) = value
	return arg
}

// Arg passes the buffer's address. A nil buffer is refused; Value(uint64(0)) is a null pointer.
func (b *Buffer[T]) Arg() Arg {
	if b == nil {
		return Arg{}
	}
	return Arg{size: sizeOf[uint64](1), buffer: &b.object}
}

// MaxArgs is the most arguments that a kernel can be given.
const MaxArgs = 64

// frame is the memory that the driver reads during one launch.
type frame struct {
	call     [11]uintptr
	values   [MaxArgs]uint64
	pointers [MaxArgs]*uint64
}

var frames = sync.Pool{New: func() any {
	f := new(frame)
	for i := range f.pointers {
		f.pointers[i] = &f.values[i]
	}
	return f
}}

// Launch queues the kernel, and allocates nothing. With a driver of CUDA 12.4 or
// later, arguments of the wrong number or size are refused.
func (k *Kernel) Launch(l Launch, args ...Arg) error {
	if len(args) > MaxArgs {
		return badArgument("%s is given %d arguments, and the limit is %d", k.name, len(args), MaxArgs)
	}
	if k.sizes != nil && len(args) != len(k.sizes) {
		return badArgument("%s takes %d arguments, not %d", k.name, len(k.sizes), len(args))
	}
	c := k.module.context
	f := frames.Get().(*frame)
	defer frames.Put(f)
	c.mu.RLock()
	defer c.mu.RUnlock()
	if err := k.prepare(f, l, args); err != nil {
		return err
	}
	// The thread nearly always has the context already, and making sure would
	// take a second call. The driver refuses a kernel under any other context.
	const noContext, foreignHandle, closedContext = 201, 400, 709
	result, _, _ := purego.SyscallN(k.launch, f.call[:]...)
	if code := int32(result); code != noContext && code != foreignHandle && code != closedContext {
		return c.driver.status("cuLaunchKernel", result)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := c.enter(); err != nil {
		return err
	}
	return c.driver.invoke("cuLaunchKernel", k.launch, f.call[:])
}

// prepare fills the frame. The caller holds the context's lock.
func (k *Kernel) prepare(f *frame, l Launch, args []Arg) error {
	c := k.module.context
	if err := c.usable(&k.module.object, l.Stream.objectOrNil()); err != nil {
		return err
	}
	for i, arg := range args {
		if arg.size == 0 {
			return badArgument("argument %d of %s is a nil buffer, or unset", i+1, k.name)
		}
		if k.sizes != nil && arg.size != k.sizes[i] {
			return badArgument("argument %d of %s takes %d bytes, not %d", i+1, k.name, k.sizes[i], arg.size)
		}
		f.values[i] = arg.bits
		if arg.buffer != nil {
			if err := c.usable(arg.buffer); err != nil {
				return err
			}
			f.values[i] = uint64(arg.buffer.handle)
		}
	}
	f.call = [...]uintptr{
		k.handle,
		uintptr(l.Grid.X), uintptr(cmp.Or(l.Grid.Y, 1)), uintptr(cmp.Or(l.Grid.Z, 1)),
		uintptr(l.Block.X), uintptr(cmp.Or(l.Block.Y, 1)), uintptr(cmp.Or(l.Block.Z, 1)),
		uintptr(l.SharedBytes), l.Stream.handleOrDefault(), uintptr(unsafe.Pointer(&f.pointers)), 0,
	}
	return nil
}
