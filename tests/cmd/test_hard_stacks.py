"""Stacks through assembly, musl, signals, fibers and Go; and what sonde says of those that it cannot follow."""
import json
import platform
import re
from pathlib import Path

import pytest

import workloads
from harness import needs_root, sonde, wait_until
from recordings import assert_stacks, background, folded, let_run, samples, whole_percent

needs_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="the program is for x86-64")
FLAGS = pytest.mark.parametrize("flags", [workloads.PLAIN, workloads.FRAME_POINTERS], ids=["plain", "frame-pointers"])


@pytest.fixture(params=[pytest.param("kernel", marks=needs_root), "copy"])
def unwinder(request):
    return request.param


@pytest.fixture
def record(unwinder):
    return lambda *command: record_with(unwinder, *command)


def record_with(unwinder, *command, options=()):
    return sonde("record", "-e", "cpu-clock:u", "--unwinder", unwinder, *options, "--", *command)


def odd_stacks(*flags, **options):
    return workloads.build("odd_stacks.c", "-O2", *flags, **options)


def said(*options):
    return sonde("report", "--stdio", "-g", "none", *options).stderr


@needs_x86
@FLAGS
@pytest.mark.parametrize("routine, callees", [
    ("leaf", ""), ("pushes", ""), ("calls", ";spin"), ("aligns", ""), ("frame_in_r12", ";pushes_r12;spin"),
    ("uses_red_zone", ""), ("wrong_tables", ""),
])
def test_assembly_keeps_all_its_callers(record, flags, routine, callees):
    record(workloads.build("by_hand.c", *flags), routine)
    assert_stacks(f";_start;.*;main;outer;caller;{routine}{callees}$", f"{routine}|spin")
    assert whole_percent() > 98


@needs_x86
@FLAGS
def test_a_frame_that_cannot_be_worked_out_is_a_cut_stack_with_no_invented_caller(record, flags):
    record(workloads.build("by_hand.c", *flags), "hides_its_frame")
    assert_stacks("^by_hand(;_start;.*;main;outer)?;hides_its_frame$", "hides_its_frame")
    assert whole_percent() < 5 and "no unwind rules" in said()


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["shared", "static"])
@pytest.mark.parametrize("mode, wanted", [
    ("library", ";main;use_library"), ("thread", ";use_library"), ("signal", ";main;interrupt;raise;.*;handler;spin"),
])
def test_musl(record, flags, mode, wanted):
    record(odd_stacks(*flags, compiler="musl-gcc"), mode)
    assert_stacks(wanted, ".", percent=98)
    assert whole_percent() > 98


def test_a_fiber_is_whole_at_its_root(record):
    record(odd_stacks(), "fiber")
    assert_stacks("^odd_stacks;[^;]+;body;spin", "spin")
    assert whole_percent() > 98


def test_a_handler_on_its_own_stack_goes_on_by_frame_pointers_or_says_why_not(record):
    record(odd_stacks("-fno-omit-frame-pointer"), "signal-stack")
    assert_stacks(";main;.*;handler;spin", "spin")
    record(odd_stacks(), "signal-stack")
    assert "another stack" in said()


@needs_root
def test_an_unused_buffer_cuts_only_the_first_stacks():
    record_with("copy", odd_stacks("-static"), "unused-buffer")
    found = [sample.stack for sample in samples("perf.data", sonde) if "spin" in sample.stack]
    assert "main" not in found[0] and all("main" in stack for stack in found[len(found) // 2:])
    assert "not copied whole" in said("-v")


def test_the_largest_window_is_not_advised_again():
    record_with("copy", odd_stacks(), "large-frame", options=("--call-graph", "auto,16K"))
    assert "--call-graph auto,65000" in said()
    record_with("copy", odd_stacks(), "large-frame", options=("--call-graph", "auto,65000"))
    assert "larger window" not in said() and "-fno-omit-frame-pointer" in said() and "--unwinder kernel" in said()
    record_with("copy", odd_stacks("-fno-omit-frame-pointer"), "large-frame")
    assert_stacks(";main;large_frame;spin", "spin")


@needs_x86
def test_a_32_bit_program_gets_advice_that_helps(record):
    record(odd_stacks("-m32"), "large-frame")
    assert re.search("32-bit program.*\nhint: build it with -fno-omit-frame-pointer", said())
    record(odd_stacks("-m32", "-fno-omit-frame-pointer"), "large-frame")
    assert_stacks(";main;large_frame;spin", "spin")
    # The loader keeps no frame pointers, so a sample from before `main` is rightly counted as cut.
    in_main = ["main" in sample.stack for sample in samples()]
    assert json.loads(sonde("report", "--json").stdout)["stacks"]["whole"] >= sum(in_main)
    assert "cut short" not in said() or not all(in_main)


@needs_root
def test_stacks_in_execve_are_not_blamed_on_the_window(unwinder):
    # Loading a program faults in the pages that it clears, by when the old stack is gone.
    sonde("record", "--unwinder", unwinder, "-e", "page-faults", "-c", "1",
          "--", "sh", "-c", "for i in $(seq 20); do /bin/true; done")
    loading = sum("load_elf_binary" in sample.stack for sample in samples("perf.data", sonde))
    assert json.loads(sonde("report", "--json").stdout)["stacks"]["exec"] == loading >= 20


@needs_root
def test_nor_are_those_at_any_other_moment_of_execve(unwinder):
    sonde("record", "--unwinder", unwinder, "-e", "cpu-clock", "-F", "5000",
          "--", "sh", "-c", "for i in $(seq 2000); do /bin/true; done")
    ends = json.loads(sonde("report", "--json").stdout)["stacks"]
    rootless = [sample for sample in samples("perf.data", sonde) if "do_execveat_common" in " ".join(sample.stack)
                and not any(name.startswith(("_start", "__libc_start")) for name in sample.stack)]
    assert ends["exec"] == len(rootless) >= 10, ends
    # While the loader faults in a new page of its stack, the kernel's own copy is truly empty.
    window = ends["window"] if unwinder == "kernel" else 0
    assert window + ends["bad_address"] + ends["no_rule"] <= ends["exec"] / 5, ends


@needs_root
@FLAGS
def test_threads_that_were_blocked_before_the_recording(unwinder, flags):
    with background(odd_stacks(*flags), "deadlock") as target:
        tasks = Path(f"/proc/{target.pid}/task")
        wait_until(lambda: sum(path.read_text().split()[2:3] == ["0x80"] and path.read_text().split()[3] == "0x2"
                               for path in tasks.glob("*/syscall")) == 2)  # both wait for a contended lock
        sonde("record", "--unwinder", unwinder, "--off-cpu", "-p", target.pid, "--duration", "0.2")
    first, second = sorted(folded("--wall"), key=lambda stack: "auditor" in stack)
    assert re.search(";_start;.*;main;transfer;take;.*;do_futex", first), first
    assert re.search("clone.*;auditor;take;.*;do_futex", second), second
    assert whole_percent() == 100


@pytest.mark.parametrize("flags", [(), ("-ldflags=-s -w",), ("-buildmode=pie", "-ldflags=-s -w")], ids=" ".join)
@pytest.mark.parametrize("mode, wanted, among", [
    ("spin", r";runtime\.main;main\.main;main\.outer;main\.spin", "."),
    ("clock", r";runtime\.main;main\.main;main\.outer;main\.clock", "."),
    ("cgo", r";runtime\.main;main\.main;main\.outer;main\._Cfunc_spin_in_c.*;runtime\.asmcgocall", "."),
    ("grow", r";main\.outer;main\.grow;runtime\.makeslice;runtime\.mallocgc;.*;runtime\.systemstack",
     r"allocLarge.*;runtime\.systemstack"),
], ids=["spin", "clock", "cgo", "grow"])
def test_go(record, flags, mode, wanted, among):
    record(workloads.build("gopher.go", *flags), mode)
    assert_stacks(wanted, among, "--no-inline", percent=97)
    # Before Go 1.21, nothing that is sampled shows which function took a collector's goroutine to the system stack.
    assert whole_percent("other_stack" if mode == "grow" else "") > 97


@pytest.mark.parametrize("flags", [(), ("-ldflags=-s -w",), ("-buildmode=pie", "-ldflags=-s -w")], ids=" ".join)
def test_gos_own_table_gives_lines_and_inlined_calls(record, flags):
    record(workloads.build("gopher.go", *flags), "spin")
    text = sonde("script", "--inline", "-F", "ip,sym,srcline").stdout
    stacks = {tuple(re.findall(r"(main\.\w+)\n *gopher\.go:(\d+)", stack)[:3])
              for stack in text.split("\n\n") if "main.mix" in stack}
    assert stacks == {(("main.mix", "17"), ("main.step", "19"), ("main.spin", "24"))}


def test_text_that_is_moved_to_anonymous_memory_keeps_its_names(record):
    record(odd_stacks(), "moved-text")
    assert_stacks(";main;body;spin", ".", percent=97)


@pytest.mark.parametrize("flags", [(), ("-no-pie",),
                                   ("-fuse-ld=lld", "-Wl,--defsym=__etext=etext", "-Wl,-z,separate-code")])
def test_text_that_was_moved_before_the_recording(unwinder, flags):
    with background(odd_stacks(*flags), "moved-text", "1000") as target:
        let_run(target.pid, 0.05)
        sonde("record", "--unwinder", unwinder, "-e", "cpu-clock:u", "-p", target.pid, "--duration", "0.3")
    assert_stacks(";main;body;spin", ".")
