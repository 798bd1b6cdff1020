"""What the agent costs, whether that stays level, and how reading grows with the fleet. It watches only processes of
its own. OpenTelemetry's profiler states 1% of the CPUs and 250 MB as its bounds."""
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Sequence

import agents
import workloads
from agents import Agent, Sample
from measure import SONDE, Bench, Word, measure

MOST_PERCENT, MOST_MEGABYTES = 0.3, 100
MADE_FILES = 3  # for each simulated host
TIMED_WORK = 'while read go; do /usr/bin/time -f "%U %S" "$0" rounds 200 2>&1; done'
PYTHON_WORK = """import ast, json, typing
text = open(typing.__file__).read()
while True:
    json.loads(json.dumps(ast.dump(ast.parse(ast.unparse(ast.parse(text))))))"""
NODE_WORK = "for (;;) JSON.parse(JSON.stringify(Array.from({length: 1e4}, (_, index) => ({index}))))"
JAVA_WORK = """public class Work { public static void main(String[] arguments) {
  for (long sum = 0;;) sum += new java.util.Random().ints(100000).boxed().map(Object::toString).sorted().count(); } }"""


def start(stack: ExitStack, *command: Word) -> "subprocess.Popen[str]":
    process = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True))
    stack.callback(process.kill)
    return process


def cpu_seconds(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # as clock_getcpuclockid(3) has it


def memory(bench: Bench, name: str, agent: Agent) -> None:
    status = Path(f"/proc/{agent.process.pid}/status").read_text()
    peak, now = (int(status.split(field)[1].split()[0]) / 1024 for field in ("VmHWM:", "VmRSS:"))
    bench.figure(f"{name}: memory", peak, f"MB at most, {now:.0f} at the end", at_most=MOST_MEGABYTES)


def seconds_in_kernel_per_sample() -> float:
    """That time is the target's, and at 19 Hz is lost in the noise. So this is from how much 5 kHz slow it."""
    def cost(shell: "subprocess.Popen[str]") -> float:
        assert shell.stdin and shell.stdout
        print(file=shell.stdin, flush=True)
        return sum(map(float, shell.stdout.readline().split()))

    program = workloads.build("truth.c", *workloads.PLAIN)
    with ExitStack() as stack:
        plain, watched = (start(stack, "sh", "-c", TIMED_WORK, program) for _ in range(2))
        agent = stack.enter_context(agents.running("--dir", "fast", "-p", watched.pid, "-F", 4999, "--listen", 0))
        extra = [cost(watched) - cost(plain) for _ in range(7)]
        samples = agent.metrics()["samples_total"] / len(extra)
    return max(statistics.median(extra), 0) / samples


def overhead(bench: Bench, name: str, commands: Sequence[Sequence[Word]], in_kernel: float) -> None:
    with ExitStack() as stack:
        pids = [start(stack, *command).pid for command in commands]
        agent = stack.enter_context(agents.running("--dir", name, "-p", ",".join(map(str, pids))))
        time.sleep(15)  # it reads each program's symbols once
        before = [cpu_seconds(pid) for pid in (agent.process.pid, *pids)]
        time.sleep(40)
        own, *targets = (cpu_seconds(pid) - earlier for pid, earlier in zip((agent.process.pid, *pids), before))
        bench.figure(f"{name}: CPU, with the kernel's part", 100 * (own / sum(targets) + 19 * in_kernel),
                     f"% of {sum(targets) / 40:.1f} busy CPUs", at_most=MOST_PERCENT)
        memory(bench, name, agent)
        sizes = [path.stat().st_size for path in agents.intervals(name)]
        bench.figure(f"{name}: a file", statistics.median(sizes) / 1000, "kB")


def costs(bench: Bench) -> None:
    in_kernel = seconds_in_kernel_per_sample()
    bench.figure("a sample of 100 frames, in the kernel", in_kernel * 1e6, "us")
    Path("Work.java").write_text(JAVA_WORK)
    overhead(bench, "tangle", [(workloads.build("tangle.cpp", *workloads.PLAIN), "600", "2")], in_kernel)
    overhead(bench, "Python and Java", [("/usr/bin/python3", "-c", PYTHON_WORK), ("java", "Work.java")], in_kernel)
    overhead(bench, "Node.js, a large program", [("node", "-e", NODE_WORK)] * 2, in_kernel)


# Each runs a round for each line that it reads.
SHORT_PROCESSES = """while read go; do seq 10000 | xargs -n 1 -P 2 true; echo; done"""
DISTINCT_PROGRAMS = """import os, re, subprocess, sys
image = open(sys.argv[1], "rb").read()
at = re.search(b"\\x14\\0\\0\\0\\3\\0\\0\\0GNU\\0", image).end()
for line in sys.stdin:
    for _ in range(500):
        build_id = os.urandom(20)
        path = f"programs/{build_id.hex()}"
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o755), "wb") as file:
            file.write(image[:at] + build_id + image[at + 20:])
        subprocess.run([path, "split", "0.001"], check=True)
    print(flush=True)"""


def level(bench: Bench, name: str, *command: Word) -> None:
    """Ten rounds, sampled often enough that most processes are seen. The first two fill what has a bound. How many
    unused programs are cached varies, so the median of the next four is compared with that of the last four."""
    def settled() -> tuple[float, float]:
        readings = []
        for _ in range(6):
            time.sleep(0.5)
            readings.append(agent.metrics())
        return (min(row["process_resident_memory_bytes"] for row in readings) / 2**20,
                min(row["process_open_fds"] for row in readings))

    with ExitStack() as stack:
        driver = start(stack, *command)
        assert driver.stdin and driver.stdout
        agent = stack.enter_context(agents.running("--dir", name, "-p", driver.pid, "-F", 999, "--interval", 1,
                                                   "--listen", 0))
        figures = []
        for _ in range(10):
            print(file=driver.stdin, flush=True)
            if not driver.stdout.readline():
                raise RuntimeError(f"the driver of {name} has ended")
            figures.append(settled())
        early, early_descriptors, late, late_descriptors = (
            statistics.median(row[column] for row in rows) for rows in (figures[2:6], figures[6:]) for column in (0, 1))
        bench.figure(f"{name}: samples", agent.metrics()["samples_total"], "", at_least=5000)
        bench.figure(f"{name}: CPU", cpu_seconds(agent.process.pid), "s")
        bench.figure(f"{name}: growth of memory", late - early, f"MB, from {early:.1f}", at_most=3)
        bench.figure(f"{name}: growth of descriptors", late_descriptors - early_descriptors, "", at_most=0)
        memory(bench, name, agent)


def make_fleet(path: Path) -> None:
    """Each host has 16 busy CPUs, its own process ids, and its own mix of the same 20,000 stacks of 10 services."""
    chance = random.Random(1)
    stacks = [(service, [("main", f"/bin/app{service}")]) for service in range(10)]
    while len(stacks) < 20_000:
        service, callers = chance.choice(stacks[-200:] + stacks[:10])
        stacks.append((service, [(f"app::Part::step{chance.randrange(400)}", f"/bin/app{service}"), *callers[-29:]]))
    weights = [1 / rank for rank in range(1, len(stacks) + 1)]
    for host in range(200):
        folder = path / ("first" if host < 20 else "others") / f"host{host}"
        # Python is slow to make a file, and a reader cannot tell that the same few come round again.
        files = []
        for number in range(MADE_FILES):
            picks = chance.choices(range(len(stacks)), weights, k=16 * 190)
            samples = [Sample({"host": folder.name, "service": f"app{stacks[pick][0]}", "comm": f"app{stacks[pick][0]}",
                               "pid": 100 * host + stacks[pick][0] + 1}, stacks[pick][1], count)
                       for pick, count in Counter(picks).items()]
            files.append(agents.write_interval(folder, number, 1_700_000_000 + 10 * number, samples))
        for number in range(MADE_FILES, 60):
            made = files[number % MADE_FILES]
            shutil.copy(made, folder / f"{number:010}{made.name[10:]}")


def fleet(bench: Bench) -> None:
    folder = bench.input("fleet", make_fleet)
    few, all_ = (measure(SONDE, "flamegraph", "-i", path, runs=3) for path in (folder / "first", folder))
    bench.figure("ten minutes of 200 hosts to a flame graph", all_.wall, f"s, and {few.wall:.3g} s for 20")
    bench.figure("its time over that of 20 hosts", all_.wall / few.wall, "x", at_most=11)
    bench.figure("its memory over that of 20 hosts", all_.memory / few.memory, f"x, {all_.memory:.0f} MB", at_most=1.5)


def run(bench: Bench) -> None:
    if bench.wants("cost"):
        costs(bench)
    if bench.wants("processes"):
        level(bench, "100,000 processes", "sh", "-c", SHORT_PROCESSES)
    if bench.wants("programs"):
        os.makedirs("programs", exist_ok=True)
        level(bench, "5,000 programs", sys.executable, "-c", DISTINCT_PROGRAMS, workloads.build("truth.c"))
        shutil.rmtree("programs")
    if bench.wants("fleet"):
        fleet(bench)
