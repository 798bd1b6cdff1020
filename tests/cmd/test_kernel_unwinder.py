"""-g with a BPF program that walks the stack: the same stacks as from a copy, and those that no copy can hold."""
import json
import platform
import re
import shutil
import signal
import sys
from collections import defaultdict

import pytest

import workloads
from harness import SONDE, needs_root, perf, sonde, sonde_as_user, wait_until
from recordings import (assert_stacks, background, in_kernel_percent, let_run, recorder, samples, share,
                        summary, whole_percent)

pytestmark = [needs_root, pytest.mark.skipif(platform.machine() != "x86_64", reason="it is the default on x86-64")]

# Each stop is a context switch at a random instruction.
STOPPER = """
import os, signal, subprocess, sys, time
program = subprocess.Popen(sys.argv[1], shell=True, start_new_session=True, stdout=subprocess.DEVNULL)
while program.poll() is None:
    os.killpg(program.pid, signal.SIGSTOP)
    time.sleep(0.0001)
    os.killpg(program.pid, signal.SIGCONT)
    time.sleep(0.0002)
sys.exit(program.returncode)
"""
# Each runs for many times as long as it takes to teach the kernel its rules.
REAL_PROGRAMS = {
    "python3": "/usr/bin/python3 -c 'import json, re\nfor i in range(240000): re.sub(\"1+\", \"\", json.dumps([i]))'",
    "perl": "perl -e 'for (1..300) { %h = map { $_, sprintf \"%x\", $_ } 1..2000; @s = sort values %h }'",
    "xz": "head -c 1500000 /usr/bin/perl | xz",
    "cc1plus": f"g++ -O0 -S -o /dev/null {workloads.ROOT / 'tests' / 'workloads' / 'scattered.cpp'} -include regex",
}


def plain(source, *flags):
    return workloads.build(source, *workloads.PLAIN, *flags)


def record(*arguments, event="cpu-clock:u"):
    return sonde("record", "-v", "-g", "-e", event, *arguments)


def four_times(*command):
    """One short run can be over before the recorder has taught the kernel its rules."""
    return "sh", "-c", 'for run in 1 2 3 4; do "$@"; sleep 0.25; done', "sh", *command


def chains_by_thread(path, comm):
    text = perf("script", "-i", path, "--no-inline", "--max-stack", "2000", "--comms", comm, "-F", "tid,ip,dso").stdout
    chains = defaultdict(list)
    for sample in text.strip().split("\n\n"):
        tid, *frames = sample.splitlines()
        chains[int(tid)].append([frame.strip() for frame in frames if "kernel" not in frame])
    return chains


@pytest.mark.parametrize("comm", REAL_PROGRAMS)
def test_both_unwinders_give_the_same_chains_for_the_same_samples(comm):
    switches = ("record", "-v", "-e", "cs", "-c", "1", "-m", "64M", "--unwinder")
    # Only the outer recorder knows the program that makes the first execve, so that must not lead to python3.
    done = sonde(*switches, "copy", "-o", "copy.data", "--", SONDE, *switches, "kernel", "-o", "kernel.data", "--",
                 "env", sys.executable, "-c", STOPPER, REAL_PROGRAMS[comm])
    assert done.stderr.count("nothing lost") == 2 and in_kernel_percent(done.stderr) > 50
    from_copy, from_kernel = chains_by_thread("copy.data", comm), chains_by_thread("kernel.data", comm)
    assert from_copy.keys() == from_kernel.keys()
    pairs = [pair for tid in from_copy for pair in zip(from_copy[tid], from_kernel[tid], strict=True)]
    assert len(pairs) > 200 and len({tuple(chain) for chain, _ in pairs}) > 20
    # A copy lacks the outer frames of cc1plus's deepest stacks, and all callers while a new frame's page is faulted in.
    unlike = [(ours, theirs) for theirs, ours in pairs if ours != theirs]
    assert [(ours, theirs) for ours, theirs in unlike if ours[:len(theirs)] != theirs] == []
    ends = json.loads(sonde("report", "-i", "copy.data", "--json").stdout)["stacks"]
    assert len(unlike) <= ends["window"]


TALL_STACKS = pytest.mark.parametrize("mode, frames", [("many-frames", "(climb;){300}"), ("one-frame", "large_frame;")])


def assert_whole(found, frames):
    stacks = {";".join(reversed(sample.stack)) for sample in found}
    assert [stack for stack in stacks if not re.match(f"_start;.*;main;{frames}spin", stack)] == []


@pytest.mark.thread_sanitizer
@TALL_STACKS
def test_stacks_that_no_copy_can_hold_are_whole(mode, frames):
    done = record("--", plain("tall.c"), mode)
    found = [sample for sample in samples() if "spin" in sample.stack]
    assert len(found) > 500 and in_kernel_percent(done.stderr) > 50
    assert_whole(found, frames)


@pytest.mark.thread_sanitizer
@TALL_STACKS
def test_they_are_whole_at_the_first_sight_of_their_code(mode, frames):
    done = record("-c", "1", "--", plain("tall.c"), mode, "0", event="cs")
    found = [sample for sample in samples() if "nap" in sample.stack]
    assert len(found) >= 3 and in_kernel_percent(done.stderr) < 50
    assert_whole(found, frames)


@TALL_STACKS
def test_they_are_whole_at_a_low_rate_which_has_the_smallest_ring(mode, frames):
    done = record("-F", "99", "--", plain("tall.c"), mode)
    found = [sample for sample in samples() if "spin" in sample.stack]
    assert len(found) > 50 and in_kernel_percent(done.stderr) < 100
    assert_whole(found, frames)


def test_deep_stacks_outlast_a_recorder_that_stalls_before_it_has_taught_a_rule():
    """As plain copies, these stacks would fill the ring in 40 ms."""
    done = sonde("record", "-g", "-v", "-e", "cpu-clock:u", "--", "sh", "-c",
                 f"kill -STOP $PPID; {plain('truth.c')} deep 0.2; kill -CONT $PPID")
    assert "nothing lost" in done.stderr and in_kernel_percent(done.stderr) < 10
    found = [sample for sample in samples() if sample.stack[0] == "leaf"]
    assert len(found) > 20
    assert all(sample.stack[1:102] == ["descend"] * 100 + ["main"] for sample in found)


def test_a_stack_that_is_too_long_for_a_small_ring_is_counted():
    record("-c", "1", "-m", "128K", "--", plain("tall.c"), "many-frames", "0", event="cs")
    cut = sum("nap" in sample.stack and "main" not in sample.stack for sample in samples())
    assert json.loads(sonde("report", "--json").stdout)["stacks"]["window"] >= cut > 0
    assert "--unwinder" not in sonde("report", "--stdio", "-g", "none", "-v").stderr


def test_the_depth_limit_is_counted():
    record("--", plain("tall.c"), "endless")
    assert max(len(sample.stack) for sample in samples("perf.data", sonde)) == 1024
    assert "deeper than the 1,024 frames" in sonde("report", "--stdio", "-g", "none").stderr


def twin(name, frame, *flags):
    return plain("twins.c", f"-DNAME={name}", f"-DFRAME={frame}", *flags)


def assert_twins(done, put_in_place=lambda name: None):
    for name in ("first", "other"):
        put_in_place(name)
        assert_stacks(f";_start;.*;main;enter;{name}", rf"\b{name}\b", percent=100)  # libc has an _init_first
    assert in_kernel_percent(done.stderr) > 60  # with the first one's rules, no stack of the other would be


def test_a_library_at_the_address_of_a_closed_one():
    libraries = [twin(name, frame, "-shared", "-fPIC") for name, frame in (("first", 256), ("other", 512))]
    done = record("--", twin("own", 256), *libraries)
    assert len(set(done.stdout.split())) == 1
    assert_twins(done)


def test_a_process_with_the_id_of_an_earlier_one():
    programs = [twin(name, frame, "-no-pie") for name, frame in (("first", 256), ("other", 512))]
    done = record("--", plain("same_pid.c"), *programs)
    assert len({sample.pid for sample in samples() if "enter" in sample.stack}) == 1
    assert_twins(done)


def test_a_program_that_is_overwritten_with_the_same_size_and_time():
    for name, frame in (("first", 256), ("other", 512)):
        shutil.copy(twin(name, frame, "-no-pie", "-g0"), name)
    script = "touch -r first other; cp -p first app; ./app; sleep 0.5; cp -p other app; exec ./app"
    assert_twins(record("--", "sh", "-c", script), lambda name: shutil.copy(name, "app"))


def test_every_hit_gets_the_ring_for_bursts_however_it_is_asked_for():
    def ring(event, *extra):
        return re.search(r"rings of (.*)", record(*extra, "--", "true", event=event).stderr)[1]

    assert ring("cs", "-c", "1") == ring("cs/period=1/") != ring("cs", "-c", "1000")


@pytest.mark.parametrize("event, extra", [
    ("cpu-clock:u", ()), ("cpu-clock", ("--off-cpu",)), ("syscalls:sys_enter_read", ()), ("cs", ("-c", "1")),
])
def test_each_kind_of_event(event, extra):
    done = record(*extra, "--", *four_times(plain("rally.c"), "30000"), event=event)
    assert summary(done.stderr)[1] == 0 and in_kernel_percent(done.stderr) > 50
    assert whole_percent("exec") > 99


def test_tracepoints_keep_their_fields_and_their_number():
    record("--", plain("rally.c"), "5000", event="syscalls:sys_enter_write")
    lines = perf("script", "-G", "-F", "comm,event").stdout.split()
    assert lines.count("ping") == lines.count("pong") == 5000
    assert len(re.findall(r"count(=|: 0x0*)1\b", sonde("script", "-G").stdout)) == 10000


def test_a_tracepoint_during_the_commands_exec_has_its_stack():
    done = record("--", "true", event="sched:sched_process_exec,task:task_rename")
    assert summary(done.stderr)[0] > 0 and "dropped" not in done.stderr


def test_filerw():
    done = sonde("script", "record", "filerw", "-g", "-v", "--", *four_times(plain("truth.c"), "io", "file", "50000"))
    assert in_kernel_percent(done.stderr) > 50 and whole_percent() > 99


@pytest.mark.thread_sanitizer
def test_attaching():
    """The program waits while its first samples teach the kernel, which takes a second in a build with sanitizers."""
    with background(plain("tangle.cpp"), "100", "2") as target:
        let_run(target.pid, 0.05)
        with recorder("-v", "-g", "-e", "cpu-clock:u", "-p", target.pid, "-F", "2000") as recording:
            let_run(target.pid, 0.1)
            target.send_signal(signal.SIGSTOP)
            wait_until(lambda: len(sonde("script", "-G", status=None).stdout.splitlines()) > 100)
            target.send_signal(signal.SIGCONT)
            let_run(target.pid, 1)
            recording.send_signal(signal.SIGINT)
            said = recording.communicate(timeout=60)[1]
    assert recording.returncode == 0
    assert in_kernel_percent(said) > 50 and whole_percent() > 99.5


def test_a_full_ring_counts_lost_samples_and_lost_stacks_apart():
    script = f"kill -STOP $PPID; {plain('rally.c')} 5000; kill -CONT $PPID; sleep 0.3"
    done = record("-m", "128K", "--", "sh", "-c", script, event="syscalls:sys_enter_write")
    written = summary(done.stderr)[0]
    lost = int(re.search(r"([\d,]+) samples (and .* )?were lost", done.stderr)[1].replace(",", ""))
    assert lost > 0 and written + lost == 10000


@pytest.mark.parametrize("options, unwinder, why", [
    (("-g",), "kernel", ""), (("--unwinder", "kernel"), "kernel", ""), (("-g", "--unwinder", "copy"), "copy", ""),
    (("-g", "-e", "sched:sched_wakeup"), "copy", "may fire in an interrupt"),
    (("-g", "-e", "syscalls:sys_enter_read", "--filter", "fd == 0"), "copy", "not sampled"),
    (("--unwinder", "kernel", "-e", "sched:sched_wakeup"), "kernel", ""),
])
def test_it_says_which_is_used(options, unwinder, why):
    assert re.search(f"unwinder: {unwinder}.*{why}", sonde("record", "-v", *options, "--", "true").stderr)
    assert f"# unwinder : {unwinder}\n" in sonde("report", "--header-only").stdout
    assert f"unwinder: {unwinder}\n" in perf("report", "--header-only").stdout


def test_without_privileges_it_copies_unless_forced():
    done = sonde_as_user("record", "-g", "-v", "--", plain("truth.c"), "deep", "0.2")
    assert "unwinder: copy, as loading a BPF program needs privileges" in done.stderr and "warning" not in done.stderr
    assert share(samples("perf.data", perf, "-f"), lambda sample: "main" in sample.stack) > 90
    refusal = sonde_as_user("record", "--unwinder", "kernel", "--", "true", status=1).stderr
    assert re.search("needs privileges\nhint: run as root", refusal)


def test_doctor():
    def finding(done):
        return next(check for check in json.loads(done.stdout)["checks"] if check["name"] == "unwinder")
    assert finding(sonde("doctor", "--json", status=None))["detail"] == "-g unwinds in the kernel"
    assert "-g copies stacks" in finding(sonde_as_user("doctor", "--json", status=None))["detail"]


@pytest.mark.parametrize("options", [("--unwinder", "fast"), ("--call-graph", "fp", "--unwinder", "kernel"),
                                     ("--unwinder", "copy", "--call-graph", "dwarf")])
def test_mistakes(options):
    assert "hint:" in sonde("record", *options, "--", "true", status=2).stderr


def test_flamegraph_takes_the_option():
    for unwinder in ("kernel", "copy"):
        done = sonde("flamegraph", "-v", "--unwinder", unwinder, "--", plain("truth.c"), "deep", "0.2")
        assert f"unwinder: {unwinder}" in done.stderr
