"""record -g gives whole stacks of programs built without frame pointers. Stock perf reads them."""
import os
import re
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import workloads
from harness import SONDE, needs_root, perf, run, sonde, sonde_as_user
from recordings import background, let_run, recorder, samples, share, summary

# User space only: the kernel's part of starting and ending a process has no user stack to speak of.
RECORD = ("record", "-g", "-e", "cpu-clock:u")
DEEP = ["leaf", *["descend"] * 100, "main"]


def plain(source, *flags):
    return workloads.build(source, *workloads.PLAIN, *flags)


def is_deep(sample):
    return sample.stack[:len(DEEP)] == DEEP and sample.stack[-1] == "_start"


@pytest.mark.thread_sanitizer
def test_the_file_has_small_ordinary_call_chains_near_999_hz():
    done = sonde("record", "-g", "--", plain("truth.c"), "split", "1")
    attr = perf("evlist", "-v").stdout
    assert "CALLCHAIN" in attr and "STACK_USER" not in attr
    assert 14 <= abs(int(re.search(r"sample_freq }: (\d+)", attr)[1]) - 999) <= 39
    assert os.path.getsize("perf.data") < 400 * summary(done.stderr)[0]
    assert share(samples(), lambda sample: "main" in sample.stack) > 97


@needs_root
def test_kernel_frames_stay_on_top():
    sonde("record", "-g", "-e", "syscalls:sys_enter_pwrite64,sched:sched_process_exit",
          "--", plain("truth.c"), "files", ".")
    *writes, ending = samples()
    assert len(writes) == 10 and all(sample.stack[-1] == "_start" and "main" in sample.stack for sample in writes)
    assert "do_exit" in ending.stack[:3]
    sonde("record", "-g", "-e", "cs", "-c", "1", "--", plain("truth.c"), "nap", "0.1")
    stack = next(sample.stack for sample in samples() if "nap" in sample.stack and "do_nanosleep" in sample.stack)
    assert stack.index("do_nanosleep") < stack.index("nap") < stack.index("main")


@pytest.mark.parametrize("locked", [8 << 20, 64 << 10])
def test_a_deep_stack_as_an_ordinary_user(locked):
    locked = min(locked, resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] % (1 << 63))
    done = sonde_as_user(*RECORD, "-v", "--", plain("truth.c"), "deep", "0.5",
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, (locked, locked)))
    if int(re.search(r"stack window (\d+)", done.stderr)[1]) < 32768:
        pytest.skip("another recording holds this user's locked memory")
    assert share(samples("perf.data", perf, "-f"), is_deep) > 98


def test_frame_pointers_go_on_past_a_small_window():
    sonde(*RECORD, "--call-graph", "auto,2K", "--", workloads.build("truth.c"), "deep", "0.3")
    assert share(samples(), lambda sample: sample.stack[:len(DEEP)] == DEEP) > 97


@pytest.mark.thread_sanitizer
def test_attaching():
    with background(plain("truth.c"), "deep", "100") as target:
        let_run(target.pid, 0.05)
        with recorder(*RECORD[1:], "-p", target.pid) as recording:
            let_run(target.pid, 0.3)
            recording.send_signal(signal.SIGINT)
            assert recording.wait() == 0
    assert share(samples(), is_deep) > 98


@pytest.mark.parametrize("mode, flags, through", [
    ("signal", (), "handler"),
    ("vdso", (), "clock_gettime"),
    ("plt", ("-fno-builtin",), "strchr"),
    ("thread", (), "start_thread"),
    ("dlopen", (), "in_library"),
    ("signal", ("-static", "-DSTATIC"), "handler"),
    ("plt", ("-fno-builtin", "-fuse-ld=lld"), "strchr"),
    ("spin", ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables"), "spin"),
])
def test_detours(mode, flags, through):
    library = plain("detours.c", "-shared", "-fPIC")
    sonde(*RECORD, "-F", "2000", "--", plain("detours.c", *flags), mode, "0.3", library)
    found = samples("perf.data", sonde)
    assert share(found, lambda sample: any(name.startswith("errand") for name in sample.stack)) > 98
    assert share(found, lambda sample: any(through in name for name in sample.stack)) > 10


@pytest.mark.parametrize("period", [1001001, 1000000])
def test_a_program_that_repeats_at_the_nominal_rate_gets_its_true_shares(period):
    sonde("record", "-g", "--", plain("beat.c"), period)
    found = [sample for sample in samples() if {"early", "late"} & set(sample.stack)]
    assert len(found) > 1500 and abs(share(found, lambda sample: "early" in sample.stack) - 30) <= 4


def test_a_stripped_program():
    run("strip", "-o", "stripped", plain("truth.c"))
    sonde(*RECORD, "--", "./stripped", "deep", "0.3")
    assert share(samples(), lambda sample: len(sample.stack) == 105 and "__libc_start_main" in sample.stack[-2]) > 97


def test_short_lived_processes():
    sonde(*RECORD, "-F", "4000", "--", "sh", "-c", f"for i in $(seq 60); do {plain('detours.c')} spin 0.002; done")
    found = [sample for sample in samples() if sample.stack[0] == "spin"]
    assert len({sample.pid for sample in found}) > 50
    assert all(sample.stack[-1] == "_start" for sample in found)


def test_names_outlive_a_rebuild():
    shutil.copy(plain("truth.c"), "app")
    sonde(*RECORD, "--", "./app", "deep", "0.2")
    os.remove("app")
    shutil.copy(plain("detours.c"), "app")
    for reader in (sonde, perf):
        assert share(samples("perf.data", reader), is_deep) > 95


def test_falling_behind_is_reported_with_what_to_change():
    script = f"kill -STOP $PPID; {plain('detours.c')} spin 0.2; kill -CONT $PPID"
    done = sonde(*RECORD, "--unwinder", "copy", "-m", "256K", "--", "sh", "-c", script)
    assert "could not keep up" in done.stderr and "--call-graph fp" in done.stderr and summary(done.stderr)[1] > 100


def test_a_stalled_pipe_costs_stack_copies_and_no_samples():
    # Each copy has over 25 KB, so 7,000 of them are well past the 128 MB at which shedding starts.
    command = (SONDE, "record", "--call-graph", "dwarf,32K", "-e", "cpu-clock:u", "-F", "5000", "-o", "-")
    with background(plain("truth.c"), "deep", "100") as target, \
            background(*command, "-p", target.pid, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as recording:
        assert os.read(recording.stdout.fileno(), 8) == b"PERFILE2"
        let_run(target.pid, 1.4)
        recording.send_signal(signal.SIGINT)
        with open("piped.data", "wb") as file:
            file.write(b"PERFILE2")
            shutil.copyfileobj(recording.stdout.buffer, file)
        messages = recording.stderr.read()
    closing = r"dropped the stack copies of ([\d,]+) samples, 0 whole samples and 0 map and task records; \S+ lost$"
    shed = re.search(closing, messages)[1]
    assert shed != "0" and f"{shed} samples" in sonde("report", "-i", "piped.data", "--stdio", "-g", "none").stderr
    assert len(perf("script", "-i", "piped.data", "-G", "-F", "time").stdout.split()) == summary(messages)[0]
    Path("piped.data").unlink()
