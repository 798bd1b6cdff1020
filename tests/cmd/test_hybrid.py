"""A hybrid CPU's recording has an event for each type of core. They are one, unless the user names a type."""
import re
from pathlib import Path

import pytest

import synthetic
import workloads
from harness import sonde
from recordings import folded
from reports import addresses

EVENT_NAMES = 12


@pytest.fixture(autouse=True, params=[(b"cpu_core", b"cpu_atom"), (b"armv8_cortex_a76", b"armv8_cortex_a55")],
                ids=["intel", "arm"])
def small_cores(request):
    """`heavy` has 30 samples on the large cores and 10 on the small, where `light` has 60."""
    program = workloads.build("truth.c")
    places = addresses(program)
    file = synthetic.File(synthetic.IP | synthetic.TID | synthetic.TIME | synthetic.ID | synthetic.PERIOD, events=2)
    file.features[EVENT_NAMES] = file.pack("II", 2, file.attr_size) + b"".join(
        file.attr(index) + file.pack("II", 1, 64) + (pmu + b"/cycles/").ljust(64, b"\0") + file.pack("Q", index + 1)
        for index, pmu in enumerate(request.param))
    file.comm(b"app")
    file.mmap(program, 0x400000, 0x100000)
    for event, function, count in ((0, "heavy", 30), (1, "heavy", 10), (1, "light", 60)):
        for _ in range(count):
            file.sample(0x400000 + places[function], event=event)
    file.write()
    return request.param[1].decode() + "/cycles/"


def test_convert(small_cores):
    assert folded() == folded("-e", "cycles") == {"app;heavy": 40, "app;light": 60}
    assert folded("-e", small_cores) == {"app;heavy": 10, "app;light": 60}


def test_flamegraph():
    sonde("flamegraph", "-o", "out.svg")
    assert re.search(r"heavy \([^)]*40(\.0+)?%", Path("out.svg").read_text())


def test_annotate(small_cores):
    assert "40 samples, 40.00% of cycles" in sonde("annotate", "heavy").stdout
    assert "10 samples, 14.29%" in sonde("annotate", "-e", small_cores, "heavy").stdout


def test_diff():
    assert re.search(r"40\.00% .* heavy", sonde("diff", "perf.data", "perf.data").stdout)
    assert re.search(r"40\.00% .* heavy", sonde("diff", "-c", "delta", "perf.data", "perf.data").stdout)
