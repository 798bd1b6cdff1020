"""Reading a recording's samples back, through stock perf unless told otherwise, and starting recorders."""
import contextlib
import json
import re
import subprocess
from collections import namedtuple
from pathlib import Path

from harness import SONDE, perf, sonde, wait_until

Sample = namedtuple("Sample", "comm pid tid time period event stack")
HEAD = re.compile(r"\s*(.*?)\s+(-?\d+)/(-?\d+)\s+([\d.]+):\s+(\d+)\s+(\S+):\s*(.*)")
SCRIPT_OPTIONS = "--no-inline --max-stack 1024 -F comm,pid,tid,time,period,event,ip,sym"


def samples(path="perf.data", reader=perf, *options):
    """Each sample, with its stack as function names, leaf first. Without call chains that is just the leaf."""
    return parse_samples(reader("script", "-i", path, *options, *SCRIPT_OPTIONS.split()).stdout)


def parse_samples(text):
    found = []
    for line in text.splitlines():
        if not line.startswith("\t") and (head := HEAD.match(line)):
            comm, pid, tid, time, period, event, line = head.groups()
            found.append(Sample(comm, int(pid), int(tid), float(time), int(period), event, []))
        if line.strip():
            found[-1].stack.append(line.split(None, 1)[-1])
    return found


def share(found, condition):
    """The percentage, by period, of the samples that meet the condition."""
    assert found, "no samples"
    return 100 * sum(sample.period for sample in found if condition(sample)) / sum(sample.period for sample in found)


def folded(*options):
    """The number of samples in each stack of perf.data, as sonde folds them."""
    lines = sonde("convert", "--to", "folded", "--weight", "samples", *options).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def assert_stacks(wanted, among, *options, percent=99):
    """Of the samples whose folded stack matches `among`, nearly all match `wanted`."""
    stacks = {stack: count for stack, count in folded(*options).items() if re.search(among, stack)}
    wrong = {stack: count for stack, count in stacks.items() if not re.search(wanted, stack)}
    assert sum(stacks.values()) >= 30, stacks
    assert 100 * sum(wrong.values()) <= (100 - percent) * sum(stacks.values()), wrong


def whole_percent(ignored_cause=""):
    """The share of the stacks in perf.data that sonde counts as whole."""
    ends = json.loads(sonde("report", "--json").stdout)["stacks"]
    ends.pop(ignored_cause, None)
    return 100 * ends["whole"] / sum(ends.values())


def assert_split(found):
    """`truth split` is 60/30/10. Time that the kernel takes from a function, on a busy machine, is still its own."""
    own = [sample for sample in found if {"heavy", "medium", "light"} & set(sample.stack)]
    assert len(own) > 0.7 * len(found) and len(own) > 300, (len(own), len(found))
    for name, expected in (("heavy", 60), ("medium", 30), ("light", 10)):
        assert abs(share(own, lambda sample: name in sample.stack) - expected) <= 3, name


def summary(stderr):
    """(samples, lost) from record's last line."""
    count, lost = re.search(r"wrote ([\d,]+) samples? .*; (\S+) lost$", stderr.splitlines()[-1]).groups()
    return int(count.replace(",", "")), 0 if lost == "nothing" else int(lost.replace(",", ""))


def in_kernel_percent(stderr):
    """From record -v."""
    return float(re.search(r"([\d.]+)% were unwound in the kernel", stderr)[1])


@contextlib.contextmanager
def background(*command, **options):
    """A process that is killed at the end of the block if it is still there."""
    options.setdefault("stdin", subprocess.DEVNULL)
    with subprocess.Popen([str(word) for word in command], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def recorder(*arguments, output="perf.data", **options):
    """`sonde record` in the background, once it has begun."""
    with background(SONDE, "record", "-o", output, *arguments, stderr=subprocess.PIPE, **options) as process:
        wait_until(lambda: Path(output).exists() or process.poll() is not None)
        yield process


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def let_run(pid, seconds):
    """Waits until the process has had that much more CPU time."""
    goal = cpu_seconds(pid) + seconds
    wait_until(lambda: cpu_seconds(pid) >= goal)
