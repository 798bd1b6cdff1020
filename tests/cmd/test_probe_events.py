"""Probes in -e and `ftrace latency -x`, on this kernel. Each test probes a copy of its own, so no other is touched."""
import collections
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import workloads
from harness import SONDE, needs_root, perf, sonde, sonde_as_user, wait_until
from probes import PLACE_ARGUMENTS, PLACE_FIELDS, SALE_ARGUMENTS, SALE_FIELDS, counts, hits, probed
from recordings import background, folded, recorder, samples, summary

pytestmark = needs_root


@pytest.fixture
def program():
    return shutil.copy(probed(), "./probed")


def events(*texts):
    return [word for text in texts for word in ("-e", text)]


def recorded(reader=sonde):
    return hits(reader("script", "-F", "event,trace").stdout)


def server(program, calls):
    return background(program, "serve", calls, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


@pytest.mark.parametrize("compiler, flags", [("gcc", ["-O2"]), ("gcc", ["-O0", "-no-pie"]), ("clang", ["-O0"])])
def test_arguments_have_their_values(compiler, flags):
    shutil.copy(probed(*flags, compiler=compiler), "probed")
    sonde("record", *events(f"uprobe:./probed:place {PLACE_ARGUMENTS}", f"usdt:./probed:shop:sale {SALE_ARGUMENTS}",
                            "uretprobe:./probed:place,uprobe:./probed:twice value",
                            "uprobe:./probed:ninth=many arg1:s32 arg9:s32 $comm"), "--", "./probed")
    assert recorded(perf) == recorded() == [
        ("probe_probed:place", PLACE_FIELDS), ("sdt_shop:sale", SALE_FIELDS),
        ("probe_probed:place__return", "retval=-209"), ("probe_probed:twice", "value=5"),
        ("probe_probed:twice", "value=6"), ("probe_probed:ninth", 'arg1=1 arg9=9 comm="probed"')]


def test_a_line_in_an_unrolled_loop_and_python_scripts(program):
    sonde("record", "-e", "uprobe:./probed:place:3 index note:string", "--", program)
    Path("show.py").write_text("""
def probe_probed__place_L3(name, context, cpu, secs, nsecs, pid, comm, chain, ip, index, note):
    print(index, note)
""")
    assert sonde("script", "-s", "show.py").stdout == "0 first\n1 first\n2 first\n"


def test_values_that_cannot_be_read_are_counted(program):
    done = sonde("record", "-e", "uprobe:./probed:many text=arg1:string number=+0(%si)", "--", program)
    assert recorded() == [("probe_probed:many", 'text="(fault)" number=0x0')]
    assert "2 arguments of probes could not be read" in done.stderr


def test_strings_on_untouched_pages_and_long_ones(program):
    Path("text").write_text("never read")
    done = sonde("record", "-e", "uprobe:./probed:show text:string", "--", program, "texts")
    assert [fields for _, fields in recorded()] == ['text="never read"', f'text="{"x" * 4095}"']
    assert "1 strings of probes were cut" in done.stderr


@pytest.mark.parametrize("unwinder", ["kernel", "copy"])
def test_threads_and_children_with_whole_stacks(program, unwinder):
    done = sonde("record", "-g", "--unwinder", unwinder, "-e", "uprobe:./probed:tick number", program, "family", 50)
    assert summary(done.stderr) == (200, 0)
    assert sorted(collections.Counter(sample.tid for sample in samples()).values()) == [50] * 4
    ends = collections.Counter()
    for stack, count in folded().items():
        ends[re.fullmatch(r"probed;(_start;.*;main|\w*clone3?;start_thread);.*work;tick", stack)[1][-4:]] += count
    assert ends == {"main": 150, "read": 50}
    assert collections.Counter(fields for _, fields in hits(sonde("script", "-G", "-F", "event,trace").stdout)) == {
        f"number={number}": 4 for number in range(50)}


def test_stacks_pass_through_calls_whose_returns_are_probed(program):
    sonde("record", "-g", "-e", "uretprobe:./probed:descend,uprobe:./probed:tick", "--", program, "nest", 20)
    inner = collections.Counter()
    for stack, count in folded("--event", "probe_probed:tick").items():
        inner[re.fullmatch(r"probed;(?:_start|\w*clone3?);.*;nest;(.*)", stack)[1]] += count
    assert inner == {"descend;" * depth + "tick": 40 for depth in (1, 2, 3)}


def test_counts_beside_other_events(program):
    probes = ["uprobe:./probed:tick", "uretprobe:./probed:tick", "usdt:./probed:shop:tick", "uprobe:./probed:many"]
    done = sonde("stat", "-x;", "-e", ",".join(["duration_time", *probes, "page-faults"]), program, "family", 1000)
    found = counts(done.stderr)
    assert [found[name] for name in probes] == [4000, 4000, 4000, 0] and found["page-faults"] > 0
    alone = sonde("stat", "-x;", "--no-inherit", "-r", 2, "-e", probes[0], "--", program, "family", 1000)
    assert counts(alone.stderr) == {probes[0]: 1000}


def test_counting_only_while_enabled(program):
    os.mkfifo("control")
    os.mkfifo("answer")
    script = "; ".join(f"echo {order} > control; read reply < answer; ./probed family {calls}"
                       for order, calls in (("enable", 10), ("disable", 100), ("enable", 1)))
    done = sonde("stat", "-x;", "-D", -1, "--control", "fifo:control,answer", "-e", "uprobe:./probed:tick", "--",
                 "sh", "-c", f"./probed family 1000; {script}")
    assert counts(done.stderr) == {"uprobe:./probed:tick": 44}


@pytest.mark.parametrize("options, threads", [(["-p"], 4), (["--tree", "-p"], 5), (["-t"], 1)])
def test_attaching(program, options, threads):
    with server(program, 100) as target, server(program, 7) as bystander:
        assert target.stdout.readline() == bystander.stdout.readline() == "ready\n"
        with recorder(*options, target.pid, "-e", "usdt:./probed:shop:tick") as process:
            bystander.communicate("\n")
            target.communicate("\n")
            assert summary(process.communicate()[1]) == (100 * threads, 0)
    assert len({sample.tid for sample in samples()}) == threads


def test_nothing_is_left_after_sigkill(program):
    def state(pid):
        start = int(Path(f"/proc/{pid}/maps").read_text().split("-")[0], 16)
        with open(f"/proc/{pid}/mem", "rb") as memory:
            return [memory.seek(start + symbols[name]) and memory.read(1) for name in ("tick", "shop_tick_semaphore")]
    symbols = {line.split()[2]: int(line.split()[0], 16)
               for line in subprocess.check_output(["nm", "--defined-only", program], text=True).splitlines()}
    with server(program, 1) as target:
        target.stdout.readline()
        before = state(target.pid)
        with recorder("-p", target.pid, "-e", "uprobe:./probed:tick,usdt:./probed:shop:tick") as process:
            assert state(target.pid) == [b"\xcc", b"\1"] != before
            process.kill()
        wait_until(lambda: state(target.pid) == before)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_cpp_names(level):
    shutil.copy(workloads.build("probed_classes.cpp", "-g", level), "shapes")
    wanted = {"shapes::Circle::area": 8, "Circle::area(int)": 3, "area(long,long)": 5, "_ZNK6shapes6Circle4areaEi": 3,
              "Circle::operator<": 1, "larger": 2, "shapes::larger<long,int>": 1}
    done = sonde("stat", "-x;", "-e", ",".join(f"uprobe:./shapes:{name}" for name in wanted), "--", "./shapes")
    assert list(counts(done.stderr).values()) == list(wanted.values())
    members = "this->name:string other->radius_ this->grid_[1][2]"
    sonde("record", "-e", f"uprobe:./shapes:Circle::operator< {members}", "--", "./shapes")
    assert recorded() == [("probe_shapes:Circle_operator", 'name="wheel" radius_=3 grid_=6')]


def latency(*arguments, **options):
    done = sonde("ftrace", "latency", "-x", "./probed", *arguments, **options)
    return {name: float(value) for name, value in re.findall(r"(?m)^ *(\w+): +([\d.]+)", done.stdout)}


def test_latency_of_a_recursion_in_two_threads(program):
    figures = latency("-T", "descend", "--", program, "nest", 5)
    assert figures["calls"] == 2 * 5 * 4 and figures["min"] >= 2000
    assert latency("-T", "tick", "--", program, "family", 100)["calls"] == 200
    assert latency("-T", "tick,work", "--inherit", "--", program, "family", 100)["calls"] == 404


def test_latency_of_a_tree(program):
    with server(program, 100) as target:
        target.stdout.readline()
        with background(SONDE, "ftrace", "latency", "-x", program, "-T", "tick", "--tree", "-p", target.pid,
                        stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert "tracing" in process.stderr.readline()
            target.communicate("\n")
            assert re.search(r"calls: +500\n", process.communicate()[0])


@pytest.mark.parametrize("arguments, status, words", [
    (["record", "-e", "uprobe:./probed"], 2, "is not uprobe:PATH:FUNCTION"),
    (["record", "-e", "uprobe:./absent:tick"], 1, "No such file"),
    (["record", "--dry-run", "-e", "uprobe:./probed:tock"], 1, "did you mean 'tick'"),
    (["record", "-e", "uretprobe:./probed:place:3"], 2, "only a whole function has a return"),
    (["record", "-e", "uretprobe:./probed:place total"], 1, "cannot be found at a return"),
    (["record", "-e", "uprobe:./probed:tick", "--filter", "number > 1"], 2, "add it with 'sonde probe'"),
    (["stat", "-e", "{uprobe:./probed:tick,cs}"], 2, "cannot be in a group"),
    (["stat", "-e", "usdt:/bin/true:a:b"], 1, "has no USDT markers"),
    (["ftrace", "-x", "./probed", "-T", "tick"], 2, "-x is for 'sonde ftrace latency'")])
def test_mistakes_are_explained(program, arguments, status, words):
    assert words in sonde(*arguments, "--", "touch", "ran", status=status).stderr
    assert not Path("ran").exists() and not Path("perf.data").exists()


def test_a_user_is_told_what_it_needs(program):
    assert "run as root" in sonde_as_user("stat", "-e", "uprobe:./probed:tick", "--", program, status=1).stderr
