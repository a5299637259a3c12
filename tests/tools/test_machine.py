"""The processes of one `doorbell run --soft` share a machine, which NVML and nvidia-smi show."""

import sys

from support import BUILD, DOORBELL, Case

PRELUDE = r"""
import ctypes as c, os, subprocess, sys, time, uuid
MIB = 1 << 20
cuda, nvml = c.CDLL("libcuda.so.1"), c.CDLL("libnvidia-ml.so.1")
def ok(result):
    assert result == 0, result
def out(kind, function, *before):
    value = kind()
    ok(function(*before, c.byref(value)))
    return value
def enter(device):
    context = c.c_void_p()
    ok(cuda.cuInit(0))
    ok(cuda.cuDevicePrimaryCtxRetain(c.byref(context), device))
    ok(cuda.cuCtxSetCurrent(context))
def allocate(mib):
    return cuda.cuMemAlloc_v2(c.byref(c.c_uint64()), c.c_size_t(mib * MIB))
def handle(index):
    ok(nvml.nvmlInit_v2())
    return out(c.c_void_p, nvml.nvmlDeviceGetHandleByIndex_v2, index)
def used(index):
    return out(c.c_uint64 * 3, nvml.nvmlDeviceGetMemoryInfo, handle(index))[2] // MIB
def smi(*arguments):
    return subprocess.check_output(["nvidia-smi", *arguments], text=True)
def child(role, **options):
    process = subprocess.Popen([sys.executable, __file__, role], stdin=-1, stdout=-1, **options)
    assert process.stdout.readline() == b"ready\n"
    return process
def stay():
    print("ready", flush=True)
    sys.stdin.read()
    sys.exit()
"""

MEMORY = r"""
if sys.argv[1:]:
    enter(0)
    ok(allocate(600))
    stay()
holder = child("hold", env=os.environ | {"CUDA_VISIBLE_DEVICES": "1"})
assert used(0) == 0 and 600 <= used(1) < 700
assert smi("--query-compute-apps=pid,used_memory", "--format=csv,noheader") == f"{holder.pid}, {used(1)} MiB\n"
assert f" {holder.pid} " in smi()
apart = [os.environ["DOORBELL"], "run", "--soft", "--gpus", "2", "nvidia-smi"]
assert "No running processes" in subprocess.check_output(apart, text=True)
enter(1)
assert allocate(600) == 2
holder.kill()
holder.wait()
ok(allocate(600))
"""

SHARED = r"""
memory, fd = c.c_uint64(), c.c_int()
ok(cuda.cuInit(0))
if sys.argv[1:]:
    ok(cuda.cuMemImportFromShareableHandle(c.byref(memory), c.c_void_p(int(sys.argv[1])), 1))
    stay()
ok(cuda.cuMemCreate(c.byref(memory), c.c_size_t(100 * MIB), (c.c_int * 8)(1, 1, 1, 1), c.c_uint64(0)))
ok(cuda.cuMemExportToShareableHandle(c.byref(fd), memory, 1, c.c_uint64(0)))
importer = child(str(fd.value), pass_fds=[fd.value])
assert used(1) == 100
ok(cuda.cuMemRelease(memory))
assert used(1) == 100
importer.communicate()
assert used(1) == 0
"""

RETURNED = r"""
def mapped(memory):
    address, size, none = c.c_uint64(), c.c_size_t(32 * MIB), c.c_uint64(0)
    ok(cuda.cuMemAddressReserve(c.byref(address), size, none, none, none))
    ok(cuda.cuMemMap(address, size, none, memory, none))
    ok(cuda.cuMemSetAccess(address, size, (c.c_int * 3)(1, 0, 3), c.c_size_t(1)))
    ok(cuda.cuMemRelease(memory))
    return address, size
def host_mib():
    files = [path for fd in os.listdir("/proc/self/fd") if os.path.exists(path := f"/proc/self/fd/{fd}")]
    return max(os.stat(path).st_blocks for path in files if "software GPU" in os.readlink(path)) * 512 // MIB
enter(0)
memory, fd, source, word = c.c_uint64(), c.c_int(), b"\7" * (32 * MIB), c.c_uint8()
ok(cuda.cuMemCreate(c.byref(memory), c.c_size_t(32 * MIB), (c.c_int * 8)(1, 1, 1, 0), c.c_uint64(0)))
ok(cuda.cuMemExportToShareableHandle(c.byref(fd), memory, 1, c.c_uint64(0)))
address, size = mapped(memory)
ok(cuda.cuMemcpyHtoD_v2(address, source, size))
ok(cuda.cuMemUnmap(address, size))
ok(cuda.cuMemImportFromShareableHandle(c.byref(memory), c.c_void_p(fd.value), 1))
os.close(fd.value)
address, size = mapped(memory)
ok(allocate(4))
ok(cuda.cuMemcpyDtoH_v2(c.byref(word), address, c.c_size_t(1)))
assert word.value == 7
held = host_mib()
ok(cuda.cuMemUnmap(address, size))
ok(allocate(4))
assert host_mib() <= held - 31
"""

ALONE = r"""
enter(0)
assert cuda.cuDeviceCanAccessPeer(c.byref(answer := c.c_int(1)), 0, 0) == 0 and not answer.value
assert cuda.cuCtxEnablePeerAccess(out(c.c_void_p, cuda.cuCtxGetCurrent), 0) != 0
ok(allocate(4))
"""

IDENTITY = r"""
assert nvml.nvmlDeviceGetCount_v2(c.byref(c.c_uint())) == 1
ok(cuda.cuInit(0))
for index in range(2):
    gpu, raw, bus = handle(index), c.create_string_buffer(16), c.create_string_buffer(16)
    ok(cuda.cuDeviceGetUuid_v2(raw, index))
    ok(cuda.cuDeviceGetPCIBusId(bus, 16, index))
    name = f"GPU-{uuid.UUID(bytes=raw.raw)}"
    assert out(c.c_void_p, nvml.nvmlDeviceGetHandleByUUID, name.encode()).value == gpu.value
    assert out(c.c_void_p, nvml.nvmlDeviceGetHandleByPciBusId_v2, bus).value == gpu.value
    assert smi("-L", "-i", name) == f"GPU {index}: Doorbell software H100 (UUID: {name})\n"
assert c.CDLL(None)["__xstat64"](1, b"/dev/nvidia1", c.create_string_buffer(256)) == 0
assert nvml.nvmlDeviceGetPowerUsage(gpu, c.byref(c.c_uint())) == 3
assert nvml.nvmlDeviceGetName(gpu, bus, 4) == 7
assert nvml.nvmlDeviceGetIndex(None, c.byref(c.c_uint())) == 2
assert nvml.nvmlDeviceGetHandleByPciBusId_v2(b"0000:01:00.0", c.byref(gpu)) == 6
"""

LOAD = r"""
if sys.argv[1:]:
    enter(1)
    module, function = c.c_void_p(), c.c_void_p()
    text = b".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry k() { L: nanosleep.u32 1000; bra L; }"
    ok(cuda.cuModuleLoadData(c.byref(module), text))
    ok(cuda.cuModuleGetFunction(c.byref(function), module, b"k"))
    ok(cuda.cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, None, None, None))
    stay()
def load(index):
    return out(c.c_uint * 2, nvml.nvmlDeviceGetUtilizationRates, handle(index))[0]
spinner = child("spin")
while load(1) < 10:
    time.sleep(0.02)
assert load(0) == 0
spinner.kill()
spinner.wait()
assert load(1) == 0
"""


class Machine(Case):
    def on_machine(self, *command, **options):
        return self.doorbell("run", "--soft", "--gpus", "2", "--", *command, DOORBELL_SOFT_MEMORY="1G", **options)

    def script(self, text):
        self.on_machine(sys.executable, self.write("script.py", PRELUDE + text), DOORBELL=str(DOORBELL))

    def test_memory_is_counted_across_processes_until_one_is_killed(self):
        self.script(MEMORY)

    def test_shared_memory_counts_once_while_anyone_has_it(self):
        self.script(SHARED)

    def test_exported_memory_lasts_as_long_as_its_importer_and_no_longer(self):
        self.script(RETURNED)

    def test_one_gpu_asks_nothing_about_peers(self):
        script = self.write("script.py", PRELUDE + ALONE)
        trace = self.on_machine(sys.executable, script, DOORBELL_DEBUG="ioctl")
        self.assertIn("NV01_MEMORY_LOCAL_USER", trace)
        self.assertNotRegex(trace, "NV50_P2P|PEER")

    def test_nvml_and_the_driver_name_the_same_gpus(self):
        self.script(IDENTITY)

    def test_utilization_follows_another_process(self):
        self.script(LOAD)

    def test_query(self):
        query = "nvidia-smi", "--query-gpu=index,gpu_name,memory.total,compute_cap,power.draw"
        header = "index, name, memory.total [MiB], compute_cap, power.draw [W]\n"
        row = "1, Doorbell software H100, 1024 MiB, 9.0, [N/A]\n"
        self.assertEqual(self.on_machine(*query, "--format=csv", "-i", "1"), header + row)
        self.assertEqual(self.on_machine(*query, "--format=csv,noheader,nounits", "--id=1"), row.replace(" MiB", ""))
        self.assertIn("--format=csv", self.on_machine(*query, status=2))
        self.assertIn("No devices", self.on_machine(*query, "--format=csv", "-i", "2", status=6))
        self.assertIn('"colour"', self.on_machine("nvidia-smi", "--query-gpu=colour", "--format=csv", status=2))
        self.assertIn("not supported", self.on_machine("nvidia-smi", "-pm", "1", status=2))

    def test_topology(self):
        for links, cell, status in ("nvlink", "NV1", "OK"), ("pcie", "PHB", "OK"), ("none", "PHB", "NS"):
            self.assertIn(f"GPU1\t{cell}\t", self.on_machine("nvidia-smi", "topo", "-m", DOORBELL_SOFT_LINKS=links))
            text = self.on_machine("nvidia-smi", "topo", "-p2p", "w", DOORBELL_SOFT_LINKS=links)
            self.assertIn(f"GPU1\t{status}\t", text)

    def test_real_gpus_keep_their_own_nvml(self):
        self.assertNotIn("nvml", self.doorbell("run", "printenv", "PATH", "LD_LIBRARY_PATH").replace(str(BUILD), ""))
        self.assertIn("run --soft", self.execute(BUILD / "nvml/nvidia-smi", status=9))
