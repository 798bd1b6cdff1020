"""scripts/guest itself."""
from pathlib import Path

import pytest

import workloads
from guest import SCRIPT
from harness import run


def test_streams_status_and_files_pass_through():
    Path("given.txt").write_text("from the host\n")
    inputs = ["--in", "given.txt", "--in", workloads.build("truth.c")]
    done = run(SCRIPT, "--kernel", "6.1", *inputs, "--out", "got", "--", r"""
        set -e
        uname -r | cut -d. -f1,2; id -u; su user -c 'id -u'; cat given.txt /sys/kernel/tracing/current_tracer
        printf '\377\000\r\n'
        test ! -t 1
        sonde --version >/dev/null
        ./truth files /mnt/disk && cp -r /mnt/disk/sub out/
        grep -c -e ' /mnt/disk ext4 ' -e ' cgroup2 ' /proc/mounts
        sleep 1000 &
        echo complaint >&2
        exit 7""", status=7, text=False, timeout=400)
    assert done.stdout == b"6.1\n0\n1000\nfrom the host\nnop\n\xff\0\r\n2\n"
    assert done.stderr.endswith(b"complaint\n")
    assert Path("got/sub/a.log").stat().st_size == 9100


def test_a_crash_fails_and_shows_the_console():
    done = run(SCRIPT, "--", "echo c >/proc/sysrq-trigger", status=125, timeout=400)
    assert "Kernel panic" in done.stderr and "stopped before the command had finished" in done.stderr


def test_time_limit():
    assert "time limit of 1 seconds" in run(SCRIPT, "--timeout", "1", "--", "sleep 1000", status=124).stderr


@pytest.mark.parametrize("arguments, message", [
    (["--kernel", "5.4", "--", "true"], "choose 6.1 or 6.12"),
    (["--in", "absent", "--", "true"], "no such file"),
    (["--out"], "needs a value"),
    ([], "no command"),
])
def test_bad_usage(arguments, message):
    assert message in run(SCRIPT, *arguments, status=2).stderr
