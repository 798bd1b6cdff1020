"""The rows for the commands that run something or change files. Nothing in a view depends on timing."""
import os
import re
import struct
from pathlib import Path
from subprocess import CompletedProcess
from typing import NamedTuple

import pytest

from harness import needs_root, perf, run
from perf_options import Row, lines, matching, rows

AS_ROOT = {"marks": (needs_root,)}
needs_realtime = pytest.mark.skipif(run("chrt", "-f", "1", "true", status=None).returncode != 0,
                                    reason="needs the right to run under SCHED_FIFO")
ENABLED = "-D -1 --control fifo:control,ack -- sh -c 'echo enable >control; read line <ack; /bin/true; :'"


class Outcome(NamedTuple):
    folder: Path  # Where the command ran. It was empty, or held what the test put there.
    done: CompletedProcess


def read(outcome, *command, name="perf.data"):
    return perf(*command, "-i", outcome.folder / name).stdout


def attributes(outcome):
    """Each event's attributes as a set, with a member for each bit of a mask."""
    found = set()
    for index, line in enumerate(line for line in read(outcome, "evlist", "-v").splitlines() if "dummy" not in line):
        for key, values in re.findall(r"(\w+|\{.*?\}): ([^,]+)", line.partition(": ")[2]):
            found |= {(index, key, value) for value in values.split("|")}
    return found


def attribute(*names):
    return lambda outcome: sorted(item for item in attributes(outcome) if set(names) & set(item))


def kinds(*names):
    """Which of these kinds of record the file has."""
    return lambda outcome: sorted(set(names) & set(re.findall(r"(\w+) events:", read(outcome, "report", "--stats"))))


def files(outcome):
    return sorted(re.sub(r"\d{16}", "TIME", path.name) for path in outcome.folder.glob("*.data*"))


def cached(outcome):
    return sorted({path.parent.name for path in (outcome.folder / ".debug").glob("**/true/*")})


def header(pattern):
    return lambda outcome: matching(pattern)(read(outcome, "report", "--header-only"))


def script(pattern, *options):
    return lambda outcome: sorted(set(matching(pattern)(read(outcome, "script", *options))))


def said(pattern):
    return lambda outcome: matching(pattern)(outcome.done.stderr)


def succeeds(outcome):
    """The only view whose command may fail."""
    return outcome.done.returncode == 0


def printed(outcome):
    return sorted(lines(outcome.done.stdout))


def matching_output(pattern):
    return lambda outcome: sorted(matching(pattern)(outcome.done.stdout))


def has_transactions(outcome):
    """perf evlist has no name for this bit of the first event's sample_type."""
    data = (outcome.folder / "perf.data").read_bytes()
    attributes_at, = struct.unpack_from("Q", data, 24)
    return bool(struct.unpack_from("Q", data, attributes_at + 24)[0] & 1 << 17)


# These are compared by what they add to the attributes and take from them, as the two differ in their defaults.
CLOCK = "-e cpu-clock"
RECORD_ATTRIBUTES = [
    *rows("-i", "-d", "-W", "--data-page-size", "--code-page-size", "--sample-cpu",
          "--sample-identifier", "-s", "-k monotonic", "--switch-events", "--intr-regs=ax,bx",
          "--user-regs=sp,ip", "-R", beside=CLOCK),
    *rows("--phys-data", "--all-user", "--all-kernel", "--all-cgroups", "--namespaces", "--call-graph fp",
          beside=CLOCK, **AS_ROOT),
    *rows("--kernel-callchains", "--user-callchains", beside=f"{CLOCK} --call-graph fp", **AS_ROOT),
    Row("--running-time", "-e cpu-clock:uS -i"),
]

FAULTS = "-e faults:u -c 1"  # Every program has some, so there are samples however it is scheduled.
EXEC = "-e sched:sched_process_exec"
SAMPLED = kinds("SAMPLE")
LEVEL = header(r"^# compressed : \w+, level = \d+")
# Newer kernels refuse perf 6.1's call chains to an ordinary user.
CALL_GRAPHS = [
    Row("--call-graph dwarf,1024", CLOCK,
        view=attribute("CALLCHAIN", "REGS_USER", "STACK_USER", "sample_stack_user", "exclude_callchain_user")),
    Row("-g", CLOCK, view=attribute("CALLCHAIN")),
    *rows("-e faults/call-graph=fp/", "-e faults/call-graph=dwarf,stack-size=512/",
          "-e faults/call-graph=fp,max-stack=3/", beside=CLOCK,
          view=attribute("CALLCHAIN", "STACK_USER", "sample_stack_user")),
    Row("-e faults/call-graph=no/", f"{CLOCK} --call-graph fp", view=attribute("CALLCHAIN"),
        instead="-e faults"),
    Row("-e faults/call-graph=fp,max-stack=3/", CLOCK, view=attribute("sample_max_stack")),
]
RECORD = [
    *rows("-F 123", "-c 54321", beside=CLOCK, view=attribute("freq", "{ sample_period, sample_freq }")),
    Row("-e faults:u", CLOCK, view=attribute("type", "config")),
    Row("-D 1", CLOCK, view=attribute("enable_on_exec")),
    Row("--transaction", CLOCK, view=has_transactions),
    Row("--per-thread", CLOCK, view=attribute("inherit")),
    *(row._replace(**AS_ROOT) for row in CALL_GRAPHS),
    Row("-T", CLOCK, view=attribute("TIME"), inert=True),
    Row("-P", FAULTS, view=attribute("PERIOD"), inert=True),
    Row("--buildid-mmap", CLOCK, view=attribute("build_id"), inert=True),
    *rows("-z", "--compression-level=5", beside=FAULTS, view=LEVEL),
    Row("-z=5", FAULTS, view=LEVEL, for_perf="-z5"),
    Row(ENABLED, FAULTS, view=SAMPLED, instead="-D -1"),
    Row("--timestamp-boundary", FAULTS, view=header(r"^# time of \w+ sample(?= : [1-9])"), inert=True),
    *rows("-n", "-D -1", beside=FAULTS, view=SAMPLED),
    *rows("--aio", "--mmap-flush 16", "--num-thread-synthesize 1", "--proc-map-timeout 900",
          "--no-bpf-event", "--threads", "-m 64", "-v", beside=FAULTS, view=SAMPLED, inert=True),
    Row("-r 1", FAULTS, view=SAMPLED, inert=True, marks=(needs_realtime,)),
    Row("--strict-freq", "-e faults:u -F 100000000", view=succeeds),
    *rows("-o other.data", "--timestamp-filename", "--dry-run", "--switch-output=1G", beside=FAULTS, view=files),
    *rows("-N", "-B", beside=FAULTS, view=cached),
    Row("--buildid-all", f"{FAULTS} -n", view=cached),
    Row("-q", FAULTS, view=said(r"Captured and wrote")),
    Row("--filter 'pid == 1'", EXEC, view=SAMPLED, **AS_ROOT),
    Row("--exclude-perf", EXEC, view=SAMPLED, inert=True, **AS_ROOT),
]

# Beside each is a process of two threads that does nothing: {pid}, whose other thread is {tid}.
THREADS = script(r"PERF_RECORD_COMM: (tasks):(\d+)/(\d+)", "--show-task-events")
DESCRIBED = script(r"PERF_RECORD_(COMM|MMAP)2?:? .*tasks", "--show-task-events", "--show-mmap-events")
RECORD_ATTACHED = [
    *rows("-p {pid}", beside=FAULTS, view=THREADS),
    *rows("-t {tid}", beside=FAULTS, view=DESCRIBED),
    *rows("--synth no", "--synth task", beside=f"{FAULTS} -p {{pid}}", view=DESCRIBED),
    *rows("--synth mmap", "--synth all", beside=f"{FAULTS} -p {{pid}}", view=DESCRIBED, inert=True),
]


def masked(text):
    """The layout of counts. A rate's prefix, and whether a mean has an error, vary from run to run."""
    text = re.sub(r"\b[KMG]/sec", "/sec", text)
    return lines(re.sub(r"(?<![A-Za-z\d])(?<![A-Za-z]-) *\d+(\.\d+)?", " N", text))


def layout(outcome):
    return masked(outcome.done.stderr)


def written(name):
    return lambda outcome: (masked(re.sub("started on.*", "started", path.read_text()))
                            if (path := outcome.folder / name).exists() else None)


def counted(outcome):
    """Whether each event, in separated values, counted anything."""
    return [(row[2], row[0] if row[0].startswith("<") else float(row[0]) > 0)
            for row in (line.split(",") for line in outcome.done.stderr.splitlines()) if row[2:]]


def touches(outcome):
    """Whether the faults of TOUCH's child were counted. There are a few hundred others."""
    return int(outcome.done.stderr.split(",")[0]) >= 3000


TOUCH = "-- sh -c '{tasks} faults 3000; :'"
EVENTS = "-e task-clock,faults" if os.geteuid() == 0 else "-e task-clock:u,faults:u"
STAT = [
    *rows("-e minor-faults:u", "-x ,", "-j", "--quiet", "-o counts", "-e duration_time", beside=EVENTS, view=layout),
    Row("-n", view=layout),
    *rows("--no-scale", "--no-big-num", "-B", "-S", "--no-merge", "--hybrid-merge", beside=EVENTS, view=layout,
          inert=True),
    Row("-r 3", EVENTS, view=said(r"\(3 runs\)|\+- [\d.]+ (seconds time elapsed)")),
    Row("--table", f"{EVENTS} -r 3", view=lambda outcome: [
        re.sub(r"\(.*\) #+", "(N) #", line) for line in layout(outcome) if re.search(r"^#|^N \(.*#$", line)]),
    Row("-o counts", EVENTS, view=written("counts")),
    Row("--append", f"{EVENTS} -o earlier", view=written("earlier")),
    Row("--log-fd 1", EVENTS, view=lambda outcome: masked(outcome.done.stdout)),
    *rows("--pre 'echo before'", "--post 'echo after'", beside=f"{EVENTS} -r 2",
          view=lambda outcome: outcome.done.stdout),
    Row("--all-user", f"-x , {EXEC}", view=counted, **AS_ROOT),
    Row(f"--all-kernel {TOUCH}", "-x , -e faults", view=touches, instead=TOUCH, **AS_ROOT),
    Row(f"-i {TOUCH}", "-x , -e faults:u", view=touches, instead=TOUCH),
    Row(ENABLED, "-x , -e faults:u", view=counted, instead="-D -1"),
    Row("--filter 'pid == 1'", f"-x , {EXEC}", view=counted, **AS_ROOT),
    Row("-D -1", f"-x , {EVENTS}", view=counted),
]

# These count the process that does nothing, until they end by themselves.
TWICE = "-I 10 --interval-count 2"
INTERVAL = f"{EVENTS} -p {{pid}} {TWICE}"
STAT_ATTACHED = [
    *rows("--summary", "-x ,", "-j", "--per-thread", beside=INTERVAL, view=layout),
    *rows("-I 10 --interval-count 3", "--timeout 100", beside=f"{EVENTS} -p {{pid}}", view=layout, instead=TWICE),
    *rows("--per-thread", "--per-thread -x ,", "--per-thread -j", beside=f"{EVENTS} -p {{pid}} --timeout 100",
          view=lambda outcome: sorted(layout(outcome))),
    *rows("-p {pid}", "-t {tid}", beside=f"{EVENTS} --timeout 100", view=said(r"stats for.*"), instead="-- true"),
    Row("--summary", f"{INTERVAL} -x ,", view=layout),
    Row("--no-csv-summary", f"{INTERVAL} -x , --summary", view=layout),
]

SOFTWARE = matching_output(r".*Software event.*")
LIST = [
    Row("sw", view=SOFTWARE, instead="tool"),
    *(Row(f"{option} sw", view=SOFTWARE, instead="sw", inert=True)
      for option in ("--desc", "--long-desc", "--details", "--deprecated")),
    Row("--raw-dump sw", view=matching_output(r"\S+-faults\b(?! OR| \[)"), instead="sw"),
]


def build_ids(outcome):
    return sorted(lines(read(outcome, "buildid-list", name="copy")))


def cache(outcome):
    """The build ids in the cache, with the names of their files."""
    links = (outcome.folder / ".debug" / ".build-id").glob("*/*")
    return sorted((link.resolve().parent.name, link.parent.name + link.name) for link in links)


# {made} is the folder of perf_options.make_recordings.
INJECT = [
    Row("-b", "-i {made}/flat -o copy", view=build_ids),
    Row("--buildid-all", "-i {made}/mangled -o copy", view=build_ids),
    Row("--jit", "-i {made}/jitted -o copy", view=lambda outcome: re.findall(
        r"\((0x\w+)\) @ .*/(jitted-\d+)-\d+\.so", read(outcome, "script", "--show-mmap-events", name="copy"))),
    Row("--known-build-ids '0123456789abcdef0123456789abcdef01234567 {made}/truth'", "-i {made}/flat -o copy -b",
        view=build_ids),
    *rows("--force", "--ignore-vmlinux", "-v", beside="-i {made}/flat -o copy -b", view=build_ids, inert=True),
    Row("-i {made}/later -o copy", view=lambda outcome: read(outcome, "script", name="copy"),
        instead="-i {made}/flat -o copy"),
]

# Each tool has added truth and tangle before.
BUILDID_CACHE = [
    *rows("-a {made}/inlined_loop", "-u {made}/inlined_loop", "-r {made}/truth", "-p {made}/truth", "-P", view=cache,
          instead="-l"),
    Row("-l", view=printed, instead="-u {made}/truth"),
    Row("-M {made}/identified", view=printed, instead="-u {made}/truth"),
    *rows("--force", "-v", beside="-a {made}/inlined_loop", view=cache, inert=True),
]

# ~/.perfconfig has two keys.
CONFIG = [
    Row("-l", view=matching_output(r"^report\..*"), instead="report.children"),
    Row("--user", "-l", view=matching_output(r"^report\..*"), inert=True),
]
