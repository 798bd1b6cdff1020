"""HotSpot's methods and lines, with no flag and no agent."""
import json
import platform
import re
from pathlib import Path

import pytest

from harness import SONDE, needs_root, run, sonde, sonde_as_user
from recordings import assert_stacks, folded, whole_percent
from runtimes import (RECORD, SPLIT_JAVA, assert_known_split, java, jdk, line_of, ready, seconds_under, split_classes,
                      usual_line_in)

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="HotSpot is read only on x86-64")
every_version = pytest.mark.parametrize("version", [17, 21])
TIERS = {"as it comes": (), "interpreter": ("-Xint", "-Dturns=100"), "C1": ("-XX:TieredStopAtLevel=1",)}


@every_version
@pytest.mark.parametrize("tier", TIERS)
def test_a_known_split_with_its_lines(version, tier):
    sonde(*RECORD, "--", *java(version, *TIERS[tier]), "split", 1)
    assert_known_split(r"Split\.round")
    assert_stacks(r";JavaMain;.*;call_stub;Split\.main;Split\.round;Split\.heavy;Split\.spin", r"heavy;Split\.spin")
    assert usual_line_in("Split.spin") == line_of(SPLIT_JAVA, "spins")
    assert usual_line_in("Split.heavy") == line_of(SPLIT_JAVA, "calls spin")


@every_version
@pytest.mark.thread_sanitizer
def test_attaching_and_native_code(version):
    with ready(*java(version), "native", 100) as target:
        sonde(*RECORD, "-p", target.pid, "--duration", 0.4)
    assert_stacks(r"Split\.main;Split\.squeeze;java\.util\.zip\.Deflater\.deflate;.*;Java_java_util_zip_\w+;deflate;",
                  ";deflate;")


@needs_root
@every_version
def test_off_cpu_time(version):
    with ready(*java(version), "nap", 100) as target:
        sonde("record", "--off-cpu", "-p", target.pid, "--duration", 0.4)
    assert seconds_under(r"clone3;.*Split\.main;Split\.rest;java\.lang\.Thread\.sleep;.*JVM_Sleep;.*schedule") > 0.3
    assert seconds_under(r"clone3;.*Split\.waitForEver;java\.lang\.Object\.wait;.*JVM_MonitorWait") > 0.3


def test_a_deep_stack_of_interpreted_frames():
    sonde(*RECORD, "--", *java(17, "-Xint"), "deep", 0.4)
    assert_stacks(r"clone3;.*;Split\.main;(Split\.descend;){301}Split\.spin", r"descend;Split\.spin")


@every_version
def test_javac(version):
    """A real program, with every tier, stubs, exceptions and discarded code. scripts/bench has a large tree."""
    for number in range(100):
        Path(f"Split{number}.java").write_text(SPLIT_JAVA.read_text().replace("Split", f"Split{number}"))
    sonde(*RECORD, "--", jdk(version, "javac"), *Path().glob("*.java"))
    assert whole_percent() >= 98
    assert_stacks(r"com\.sun\.tools\.javac\.Main\.main;.*JavaCompiler\.compile;", r"comp\.Attr\.attribClass",
                  percent=98)
    assert_stacks(r"^(?!.*\[JIT\])", ".", percent=98)


def test_without_privileges():
    for path in split_classes().glob("*.class"):
        Path(path.name).write_bytes(path.read_bytes())
    sonde_as_user(*RECORD, "--", str(jdk(17)), "-XX:-UsePerfData", "Split", "split", 1)
    assert_known_split(r"Split\.round")


def test_a_jvm_whose_memory_may_not_be_read_is_named_with_the_remedy():
    forbidding = ("strace", "-f", "-o", "/dev/null", "--seccomp-bpf", "-e", "trace=process_vm_readv",
                  "-e", "inject=process_vm_readv:error=EPERM")  # as Yama does
    with ready(*java(17), "split", 100) as target:
        said = run(*forbidding, SONDE, *RECORD, "-p", target.pid, "--duration", 0.3).stderr
    assert "may not read the JVM's memory" in said and "hint: record as root" in said
    assert folded() and not any(";Split." in stack for stack in folded())


def test_without_stacks_the_leaves_are_named():
    with ready(*java(17), "split", 100) as target:
        sonde("record", "-e", "cpu-clock", "-p", target.pid, "--duration", 0.5)
    rows = json.loads(sonde("report", "--json").stdout)["events"][0]["rows"]
    assert (rows[0]["symbol"], rows[0]["dso"], rows[0]["kind"]) == ("Split.spin", "Split.java", "JIT")


def test_a_version_that_is_not_known_is_named_and_its_hint_works():
    command = (*RECORD, "--", *java(25), "split", 0.5)
    said = sonde(*command).stderr
    assert "warning: Java methods have no names: sonde reads HotSpot 17 and 21, and this is 25" in said
    assert not any(";Split." in stack for stack in folded())
    assert "-fno-omit" not in sonde("report", "--stdio").stderr
    flags = re.findall(r"-XX:[+\w]+", said)
    sonde(*RECORD, "--", *java(25, *flags), "split", 0.5)
    assert sum(count for stack, count in folded().items() if " Split." in stack) > 100
    Path(f"/tmp/perf-{sonde('script', '-F', 'pid').stdout.split()[0]}.map").unlink()
