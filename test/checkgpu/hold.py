# Holds memory on the first visible GPU until its input ends, and prints the GPU's UUID.
# It needs only the driver's library.
import ctypes, sys

cuda = ctypes.CDLL("libcuda.so.1")

def call(name, *arguments):
    error = getattr(cuda, name)(*arguments)
    if error:
        sys.exit("%s gave CUDA error %d" % (name, error))

device, context, memory = ctypes.c_int(), ctypes.c_void_p(), ctypes.c_ulonglong()
uuid = ctypes.create_string_buffer(16)
call("cuInit", 0)
call("cuDeviceGet", ctypes.byref(device), 0)
# The second version tells a MIG slice from its card.
call("cuDeviceGetUuid_v2" if hasattr(cuda, "cuDeviceGetUuid_v2") else "cuDeviceGetUuid", uuid, device)
call("cuCtxCreate_v2", ctypes.byref(context), 0, device)
call("cuMemAlloc_v2", ctypes.byref(memory), ctypes.c_size_t(256 << 20))
print(uuid.raw.hex(), flush=True)
sys.stdin.read()
