"""A recording made up over real programs, so that every figure in a view of it is known exactly."""
import struct
from pathlib import Path

import workloads
from harness import run

HOSTILE = {
    "heavy": "</script><img src=x onerror=alert(1)>",
    "medium": "semi;colon \"double\" 'single' & more",
    "light": "esc\x1b[2J\x1b]0;title\x07ape",
}
HOSTILE_SHOWN = [HOSTILE["heavy"], HOSTILE["medium"], r"esc\x1b[2J\x1b]0;title\x07ape"]
MILLISECOND = 1_000_000
CLOCK, FAULTS = 0, 1
BASE, JIT, KERNEL = 0x550000000000, 0x7f0000000000, 0xffffffff81000000
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
EDIT_FUNCTION_SHIFT, EDIT_MARK, HAS_EDITS = 24, 3 << 61, 1 << 7  # see perfdata/runtime_frames.h
PID = 4194400  # above the kernel's limit, so that it is no real process


def record(kind, body, misc=2):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class Scene:
    """cpu-clock and page-faults samples of one process, in perf's pipe format."""

    def __init__(self, program, comm="app", stacks=True, by_sonde=False):
        self.stacks = stacks
        rows = [line.split(" ", 2) for line in run("nm", program).stdout.split("\n") if line[:1].isalnum()]
        self.addresses = {name: BASE + int(address, 16) for address, _, name in rows}
        self.addresses.update(compiled=JIT, kernel_work=KERNEL + 0x100)
        self.data = bytearray(b"PERFILE2" + struct.pack("<Q", 16))
        identifier, ip, tid, time, callchain, period = 1 << 16, 1, 2, 4, 32, 256
        for event, config in ((CLOCK, 0), (FAULTS, 2)):
            attr = struct.pack("<IIQQQ", 1, 112, config, 1, identifier | ip | tid | time | period | callchain * stacks)
            self.data += record(64, attr.ljust(112, b"\0") + struct.pack("<Q", event + 1))
        if by_sonde:
            version = b"sonde".ljust(64, b"\0")
            self.data += record(80, struct.pack("<QI", 5, len(version)) + version)
        self.name(PID, comm)
        self.map(PID, BASE, 1 << 20, program)
        self.map(PID, JIT, 4096, "//anon")
        self.map(-1, KERNEL, 1 << 20, "[kernel.kallsyms]_text", offset=KERNEL, misc=1)
        self.time = 10**9

    def map(self, pid, start, size, path, offset=0, misc=2):
        self.data += record(1, struct.pack("<iiQQQ", pid, pid, start, size, offset) + f"{path}\0".encode(), misc)

    def name(self, tid, comm):
        self.data += record(3, struct.pack("<ii", PID, tid) + comm.encode() + b"\0")

    def define_script_function(self, number, name):
        """For `interpreted` below. Only a recording that is `by_sonde` has such functions."""
        self.data += record(18, struct.pack("<HHI", 0, 1, number) + f"sondefun{name}\0script.py\0".encode())

    def lose(self, count):
        self.data += record(2, struct.pack("<QQ", 1, count))

    def sample(self, count, *root_first, tid=PID, event=CLOCK, period=MILLISECOND, offset=0, interpreted=None):
        """`offset` is the sampled place in the last function. Time moves on with the clock's samples.

        With the number of a function as `interpreted`, all but the first frame are an interpreter's that runs it.
        """
        *callers, leaf = (self.addresses[name] for name in root_first)
        user = [address + 1 for address in reversed(callers)]
        leaf += offset
        chain = [IN_KERNEL, leaf, IN_USER, *user] if leaf >= KERNEL else [IN_USER, leaf, *user]
        stack = struct.pack(f"<{len(chain) + 1}Q", len(chain), *chain) if self.stacks else b""
        misc = 1 if leaf >= KERNEL else 2
        if interpreted is not None:
            stack += struct.pack("<3Q", interpreted << EDIT_FUNCTION_SHIFT, EDIT_MARK | len(callers), 2)
            misc |= HAS_EDITS
        for _ in range(count):
            fields = struct.pack("<QQiiQQ", event + 1, leaf, PID, tid, self.time, period)
            self.data += record(9, fields + stack, misc)
            self.time += period if event == CLOCK else 0
        return self

    def save(self, name="perf.data"):
        Path(name).write_bytes(self.data)
        return name


def standard(name="perf.data"):
    """Writes one second of cpu-clock, with 25 samples lost, and 70 page faults in light. Returns options to read it.

    0.0-0.6 s, thread app:     60% heavy
    0.6-1.0 s, thread worker:  25% medium in 125 double samples, 10% leaf under recursion, 3% kernel, 2% JIT
    """
    program = workloads.build("truth.c")
    scene, worker = Scene(program), PID + 1
    scene.name(worker, "worker")
    scene.sample(600, "main", "burn", "heavy")
    scene.sample(10, "main", "light", event=FAULTS, period=7)
    scene.lose(25)
    scene.sample(125, "main", "burn", "medium", tid=worker, period=2 * MILLISECOND)
    scene.sample(100, "main", "descend", "descend", "descend", "leaf", tid=worker)
    scene.sample(30, "main", "burn", "light", "kernel_work", tid=worker)
    scene.sample(20, "main", "compiled", tid=worker)
    root = Path.cwd() / "root"
    for path in (root / "tmp", root / program.parent.relative_to("/")):
        path.mkdir(parents=True, exist_ok=True)
    (root / program.relative_to("/")).write_bytes(program.read_bytes())
    (root / "tmp" / f"perf-{PID}.map").write_text(f"{JIT:x} 100 compiled\n")
    Path("kallsyms").write_text(f"{KERNEL:x} T _text\n{KERNEL + 0x100:x} T kernel_work\n{KERNEL + 0x200:x} T _etext\n")
    return ["-i", scene.save(name), "--symfs", root, "--kallsyms", "kallsyms"]


def hostile(name="perf.data"):
    """Writes 60%, 30% and 10% in the functions that HOSTILE names, in a thread whose name is no kinder."""
    program = Path.cwd() / "<b>odd;'\""
    renames = [f"--redefine-sym={old}={new}" for old, new in HOSTILE.items()]
    run("objcopy", *renames, workloads.build("truth.c"), program)
    scene = Scene(program, comm="<i>a;\x1b[5m")
    for count, symbol in zip((60, 30, 10), HOSTILE.values()):
        scene.sample(count, "main", "burn", symbol)
    return ["-i", scene.save(name)]
