# Follows child.py when a crash is repeated, to say in which native file it happens.
# A handler in Python is not safe in a process that has crashed, but nothing is lost if it fails.

keep_alive = []


def locate_crashes():
    try:
        import ctypes

        (locate_on_windows if os.name == "nt" else locate_on_linux)(ctypes)
    except Exception:
        pass


def locate_on_linux(ctypes):
    SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV = 4, 5, 6, 7, 8, 11
    SA_SIGINFO, SA_ONSTACK, SA_RESETHAND = 4, 0x08000000, 0x80000000
    # Where glibc's ucontext_t has the program counter.
    counter_at = {"x86_64": 168, "aarch64": 440}[os.uname().machine]
    pointer = ctypes.c_void_p
    libc = ctypes.PyDLL(None)
    calls = (pointer * 256)()
    # The first call loads the unwinder.
    libc.backtrace(calls, len(calls))

    def file_at(address):
        info = (pointer * 4)()
        return os.fsdecode(ctypes.string_at(info[0])) if libc.dladdr(pointer(address), info) else ""

    @ctypes.CFUNCTYPE(None, ctypes.c_int, pointer, pointer)
    def handler(signal, info, context):
        counter = pointer.from_address(context + counter_at).value
        code = list(ctypes.string_at(counter, 6)) if signal == SIGILL else []
        report(Crash=dict(Files=[file_at(counter)], Code=code))
        stack = calls[: libc.backtrace(calls, len(calls))]
        if counter in stack:
            report(Crash=dict(Files=[file_at(address) for address in stack[stack.index(counter):]], Code=code))

    class Action(ctypes.Structure):
        _fields_ = [("handler", type(handler)), ("mask", ctypes.c_char * 128), ("flags", ctypes.c_uint), ("restorer", pointer)]

    class Stack(ctypes.Structure):
        _fields_ = [("start", pointer), ("flags", ctypes.c_int), ("size", ctypes.c_size_t)]

    room = ctypes.create_string_buffer(1 << 20)
    keep_alive.extend([handler, room])
    libc.sigaltstack(ctypes.byref(Stack(ctypes.addressof(room), 0, len(room))), None)
    action = Action(handler=handler, flags=SA_SIGINFO | SA_ONSTACK | SA_RESETHAND)
    for signal in (SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV):
        libc.sigaction(signal, ctypes.byref(action), None)


def locate_on_windows(ctypes):
    ILLEGAL_INSTRUCTION = 0xC000001D
    FROM_ADDRESS_UNCOUNTED = 6
    EXECUTE_HANDLER = 1
    pointer = ctypes.c_void_p
    kernel = ctypes.WinDLL("kernel32")

    class Record(ctypes.Structure):
        _fields_ = [("code", ctypes.c_uint), ("flags", ctypes.c_uint), ("nested", pointer), ("address", pointer)]

    @ctypes.WINFUNCTYPE(ctypes.c_long, ctypes.POINTER(ctypes.POINTER(Record)))
    def handler(pointers):
        record, module, name = pointers[0][0], pointer(), ctypes.create_unicode_buffer(32768)
        if kernel.GetModuleHandleExW(FROM_ADDRESS_UNCOUNTED, pointer(record.address), ctypes.byref(module)):
            kernel.GetModuleFileNameW(module, name, len(name))
        code = list(ctypes.string_at(record.address, 6)) if record.code == ILLEGAL_INSTRUCTION else []
        report(Crash=dict(Files=[name.value], Code=code))
        return EXECUTE_HANDLER

    keep_alive.append(handler)
    kernel.SetUnhandledExceptionFilter(handler)
