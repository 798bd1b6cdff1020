"""A storm of context switches against trace-cmd, in the guest; then a million events in the viewer."""
import re
import statistics
from pathlib import Path

import workloads
from browser import Browser
from guest_costs import TIMED, compare
from measure import SONDE, Bench, measure

STORM = f"{TIMED} rally 50000"
EVENTS = "sched:sched_switch", "sched:sched_wakeup", "sched:sched_waking"

SHOWN = "new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
# The milliseconds between frames while D is held.
PAN = """new Promise((done) => {
  const times = [];
  dispatchEvent(new KeyboardEvent("keydown", { key: "d" }));
  const frame = (now) => times.push(now) < 60 ? requestAnimationFrame(frame) : done(times);
  requestAnimationFrame(frame);
})"""


def storm(bench: Bench) -> None:
    runs = compare("6.12", {
        **{kind: (f"sonde systrace -o trace.{kind} -- {STORM}", f"wc -c <trace.{kind}")
           for kind in ("perfetto-trace", "txt", "html")},
        "perfetto": (f"sonde perfetto -o trace {' '.join(EVENTS)} -- {STORM}", "wc -c <trace"),
        "trace-cmd": (f"trace-cmd record -b 2048 -e {' -e '.join(EVENTS)} {STORM} >&2", "wc -c <trace.dat"),
    }, [workloads.build("rally.c")])
    theirs = runs.pop("trace-cmd")
    for name, run in runs.items():
        label = "perfetto" if name == "perfetto" else f"systrace -o .{name}"
        lost = sum(int(count.replace(",", "")) for count in re.findall(r"([\d,]+) events were lost", run.messages))
        bench.figure(f"switch storm, {label}: lost", lost, "events", at_most=0)
        bench.ratio(f"switch storm, {label}: CPU", run.cpu, theirs.cpu, "s", 1, "trace-cmd record")
    bench.figure("switch storm: protobuf's size", runs["perfetto-trace"].figure / runs["txt"].figure, "of the text's",
                 at_most=0.25)


def write_million_events(path: Path) -> None:
    """Eight CPUs that pass among 200 threads, with a wakeup before each switch and a marker in every eighth run."""
    running = [0] * 8
    with path.open("w") as text:
        for step in range(444_445):
            cpu, time = step % 8, 100 + step * 1e-5
            prev, running[cpu] = running[cpu], 1000 + step * 7 % 25 * 8 + cpu
            prefix = f"worker{prev % 20}-{prev} ({prev // 20 * 20}) [00{cpu}] d..2."
            name, tid = f"worker{running[cpu] % 20}", running[cpu]
            if step % 64 < 8:
                text.write(f"{prefix} {time - 9e-6:.6f}: tracing_mark_write: B|{prev // 20 * 20}|job {step % 50}\n")
                text.write(f"{prefix} {time - 5e-6:.6f}: tracing_mark_write: E\n")
            text.write(f"{prefix} {time - 3e-6:.6f}: sched_wakeup: comm={name} pid={tid} prio=120 target_cpu=00{cpu}\n")
            text.write(f"{prefix} {time:.6f}: sched_switch: prev_comm=worker{prev % 20} prev_pid={prev} prev_prio=120 "
                       f"prev_state=S ==> next_comm={name} next_pid={tid} next_prio=120\n")


def viewer(bench: Bench) -> None:
    text, page = Path("million.txt"), Path("million.html")
    write_million_events(text)
    bench.figure("a million events: text to timeline",
                 measure(SONDE, "convert", "-i", text, "--to", "timeline", "-o", page).wall, "s")
    bench.figure("a million events: size of the page", page.stat().st_size / 1e6, "MB")
    with Browser() as browser:
        times = []
        for _ in range(3):
            browser.open(page)
            times.append(float(browser.evaluate(SHOWN)) / 1000)
            if not browser.innerText("#facts").startswith("1,000,"):
                raise RuntimeError("the page does not show a million events")
        bench.figure("a million events: time for Chromium to open it", statistics.median(times), "s", at_most=3)
        browser.mouse.move(300, 300)
        browser.mouse.wheel(0, -600)
        frames = browser.evaluate(PAN)
        bench.figure("a million events: a frame while panning",
                     statistics.median(later - earlier for earlier, later in zip(frames, frames[1:])), "ms", at_most=34)


def run(bench: Bench) -> None:
    storm(bench)
    viewer(bench)
