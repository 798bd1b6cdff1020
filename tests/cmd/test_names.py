"""Inlined calls, lines, debug files, other languages, and programs that have changed or gone."""
import http.server
import os
import re
import shutil
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

import synthetic
import workloads
from harness import SONDE, needs_root, perf, run, sonde
from reports import perf_record, report_json, shares

NO_CACHE = {**os.environ, "PERF_BUILDID_DIR": "/nonexistent"}


def record(*command, options=()):
    sonde("record", "-e", "cpu-clock:u", "-g", *options, "--", *command)


def own_copy(*flags, source="truth.c", name="app"):
    return Path(shutil.copy(workloads.build(source, *flags), name)).resolve()


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def expect_spinning_named(*options, **settings):
    """The three functions of `truth split` must have their true shares."""
    rows = report_json("--sort", "symbol", *options, **settings)["events"][0]["rows"]
    found = Counter({row["symbol"]: row["samples"] for row in rows})
    heavy, medium, light = found["heavy"], found["medium"], found["light"]
    named = heavy + medium + light
    assert named > 0.7 * sum(found.values()) and "impostor" not in found, found
    # Each round, of about six samples, can give a function one too many or too few. This is five standard deviations.
    assert heavy > medium > light
    assert [heavy, medium, light] == pytest.approx([0.6 * named, 0.3 * named, 0.1 * named], abs=1.2 * named ** 0.5)


def problem_with(path, *options, **settings):
    return next(entry for entry in report_json(*options, **settings)["missing_symbols"] if entry["path"] == str(path))


@pytest.mark.parametrize("compiler, flags", [
    ("g++", "-gdwarf-4"), ("g++", "-gdwarf-5"), ("g++", "-g -gz"), ("g++", "-g -gsplit-dwarf"),
    ("g++", "-gdwarf-4 -gsplit-dwarf"), ("clang++", "-g -fuse-ld=lld")])
def test_inlined_calls_and_lines_are_gdbs(compiler, flags):
    run(compiler, "-O2", *flags.split(), workloads.ROOT / "tests/workloads/inlined.cpp", "-o", "app")
    record("./app")
    inner = shares("--inline", column="children_percent")
    assert min(inner[name] for name in ("demo::mix", "demo::Mixer::twice", "demo::work", "main")) > 90
    assert "demo::mix" not in shares() and shares("--inline")["demo::work"] > 90
    assert shares(key="srcfile")["inlined.cpp"] > 90 and shares(key="srcline")["inlined.cpp:8"] > 50

    stack = Counter(sonde("script", "--inline", "-F", "ip,sym,symoff,srcline").stdout.split("\n\n")).most_common()[0][0]
    offset = re.search(r"demo::work\+(0x\w+)", stack)[1]
    said = run("gdb", "-batch", "-nx", "-ex", f"info line *('demo::work' + {offset})", "app").stdout
    lines = re.findall(r"inlined.cpp:(\d+)", stack)
    assert f"Line {lines[0]} of" in said and lines[1] in ("14", "15") and lines[2:4] == ["20", "28"]


def test_every_inlined_call_in_tangle_is_addr2lines():
    program = workloads.build("tangle.cpp", *workloads.PLAIN)
    record(program, "0.5")
    ours = {}
    for stack in sonde("script", "--inline", "-F", "ip,dso,srcline", "--dsos", "tangle").stdout.split("\n\n"):
        frames = re.findall(r"\t +(\w+).*\n  (\S+)( \(inlined\))?", stack)
        if frames:
            depth = next(index for index, frame in enumerate(frames) if not frame[2]) + 1
            ours[int(frames[0][0], 16)] = [frame[1] for frame in frames[:depth]]
    theirs = {}
    for entry in run("llvm-addr2line", "-a", "-i", "-s", "-e", program, *map(hex, ours)).stdout.split("0x")[1:]:
        address, *lines = entry.splitlines()
        theirs[int(address, 16)] = [line.split()[0] for line in lines]
    known = [address for address in ours if not theirs[address][0].startswith("??")]
    assert len(known) > 20 and max(len(ours[address]) for address in known) > 3
    assert {address: ours[address] for address in known} == {address: theirs[address] for address in known}


@pytest.fixture
def stripped():
    app = own_copy()
    run("objcopy", "--only-keep-debug", app, "symbols")
    run("strip", app)
    return app


def test_a_stripped_program_is_explained(stripped):
    record(stripped, "split", "0.2")
    error = sonde("report").stderr
    assert re.search(r"app: no symbols for (9\d|100)\.\d\d% of samples.*stripped.*\nhint: .*debug package", error)


@pytest.mark.parametrize("way", ["debuglink", "symfs", "minidebuginfo"])
def test_debug_files_are_found(stripped, way):
    options = []
    if way == "debuglink":
        run("objcopy", "--add-gnu-debuglink=symbols", stripped)
    elif way == "minidebuginfo":
        run("xz", "symbols")
        run("objcopy", "--add-section", ".gnu_debugdata=symbols.xz", stripped)
    else:
        name = build_id(stripped)
        os.renames("symbols", f"root/usr/lib/debug/.build-id/{name[:2]}/{name[2:]}.debug")
        options = ["--symfs", "root"]
    record(stripped, "split", "0.3")
    expect_spinning_named(*options)


def test_debuginfod_is_asked_only_on_request_and_not_for_ever(stripped):
    requests, hang = [], threading.Event()

    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            if hang.is_set():
                return time.sleep(20)
            if self.path != f"/buildid/{build_id(stripped)}/debuginfo":
                return self.send_error(404)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(Path("symbols").read_bytes())

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Server)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    settings = {"HOME": os.getcwd(), "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}"}
    record(stripped, "split", "0.3")
    assert "heavy" not in shares(env=settings) and requests == []
    expect_spinning_named("--debuginfod", env=settings)
    expect_spinning_named(f"--debuginfod={settings['DEBUGINFOD_URLS']}",
                          env={"HOME": os.getcwd(), "DEBUGINFOD_CACHE_PATH": "by-option"})
    hang.set()
    impatient = {**settings, "DEBUGINFOD_TIMEOUT": "1", "DEBUGINFOD_RETRY_LIMIT": "0", "DEBUGINFOD_CACHE_PATH": "other"}
    assert "download failed" in problem_with(stripped, "--debuginfod", "--no-children", env=impatient)["reason"]
    server.shutdown()


def test_rust_names_are_demangled():
    Path("spin.rs").write_text("""
        mod engine { #[inline(never)] pub fn spin(mut x: u64) -> u64 {
            for _ in 0..300_000_000u64 { x = unsafe { std::ptr::read_volatile(&x) }.wrapping_mul(3); } x } }
        fn main() { std::process::exit((engine::spin(std::env::args().count() as u64) == 0) as i32); }""")
    toolchains = {"RUSTUP_HOME": os.path.expanduser("~" + os.environ.get("USER", "root")) + "/.rustup", **os.environ}
    for scheme in ([], ["-C", "symbol-mangling-version=v0"]):
        run("rustc", "-O", *scheme, "spin.rs", env=toolchains)
        record("./spin")
        assert shares()["spin::engine::spin"] > 80


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_node_functions_have_names(flag):
    program = """function hotSpot(n) { let x = 0; for (let i = 0; i < n; i++) x = (x * 31 + i) | 0; return x; }
                 while (process.cpuUsage().user < 700000) hotSpot(3e6); console.log(process.pid);"""
    pid = sonde("record", "-e", "cpu-clock:u", "-g", "-k", "mono", "--", "node", flag, "-e", program).stdout.strip()
    for leftover in (Path(f"/tmp/perf-{pid}.map"), *Path().glob("jit-*.dump")):
        leftover.unlink(missing_ok=True)  # the recorder has kept a copy
    assert sum(share for name, share in shares().items() if "hotSpot" in name) > 50
    assert shares(column="children_percent")["node::Start"] > 80


def test_a_jitdump_tells_apart_functions_that_share_an_address():
    def load(time, name):
        body = file.pack("IIQQQQ", 7, 7, 0x5000, 0x5000, 16, time) + name + b"\0"
        return file.pack("IIQ", 0, 16 + len(body), time) + body
    file = synthetic.File()
    file.mmap(Path("jit-7.dump").resolve(), 0x1000, 0x1000)
    file.mmap(b"//anon", 0x5000, 0x1000)
    for _ in range(4):
        file.sample(0x5004)
    Path("jit-7.dump").write_bytes(file.pack("6I2Q", 0x4a695444, 1, 40, 62, 0, 7, 0, 0) + load(1, b"first") +
                                   load(file.time - 1, b"second"))
    content = bytearray(Path(file.write()).read_bytes())
    content[112 + 43] |= 2  # use_clockid
    content[112 + 92] = 1  # CLOCK_MONOTONIC
    Path("perf.data").write_bytes(content)
    assert shares() == {"first": 75, "second": 25}


@pytest.mark.parametrize("recorder", [sonde, perf])
def test_a_rebuilt_program_never_lends_its_names(recorder):
    app = own_copy()
    (perf_record if recorder is perf else lambda *words: sonde("record", *words))("--", app, "split", "0.3")
    app.unlink()
    own_copy("-O2", "-Dheavy=impostor")
    expect_spinning_named()
    assert "heavy" in perf("report", "--stdio").stdout  # the cache is laid out as perf's
    assert not {"heavy", "impostor"} & set(shares(env=NO_CACHE))
    assert "build id" in problem_with(app, env=NO_CACHE)["reason"]


def test_a_program_without_a_build_id_is_checked_by_its_date():
    app = own_copy("-O2", "-Wl,--build-id=none")
    record(app, "split", "0.2")
    expect_spinning_named()
    os.utime(app, (time.time() + 5, time.time() + 5))
    assert "has changed" in problem_with(app)["reason"]


def test_a_deleted_program_keeps_its_names():
    own_copy()
    record("sh", "-c", "exec 3<app; rm app; exec /proc/self/fd/3 split 1.5")
    expect_spinning_named()
    assert shares(column="children_percent")["main"] > 90


@needs_root
def test_a_program_in_another_mount_namespace_has_names():
    os.mkdir("inside")
    own_copy("-O2", "-Dheavy=impostor", name="inside/app")
    record("unshare", "-m", "sh", "-c",
           f"mount -t tmpfs none inside && cp {workloads.build('truth.c')} inside/app && exec inside/app split 1.5")
    expect_spinning_named()
    assert shares(column="children_percent")["main"] > 90


def test_the_cache_keeps_to_its_size():
    for index in range(3):
        app = own_copy("-O2", f"-Wl,--build-id=0x{index + 1:040}", "-static", name=f"app{index}")
        sonde("record", "-e", "cpu-clock:u", "--", app, "split", "0.1", env={**os.environ, "SONDE_CACHE_SIZE": "2M"})
    kept = list(Path(".debug/.build-id").glob("*/*/elf"))
    assert sum(path.stat().st_size for path in kept) <= 2 << 20
    assert build_id("app2") in map(build_id, kept) and build_id("app0") not in map(build_id, kept)


@pytest.mark.address_sanitizer
@pytest.mark.parametrize("flags", [(), ("-O2", "-g", "-Wl,--build-id=none")])
def test_a_bundle_gives_the_same_report_elsewhere(flags):
    app = own_copy(*flags)
    sonde("record", "-g", "--", app, "io", "file", "200000")
    command = ("report", "--stdio", "--inline", "--sort", "dso,sym,srcline")
    here = sonde(*command).stdout
    sonde("archive", "-o", "bundle")
    assert "perf.data" in run("tar", "--zstd", "-tf", "bundle").stdout.split()
    for path in (app, "perf.data"):
        os.unlink(path)
    shutil.rmtree(".debug")
    assert run(SONDE, *command, "-i", "bundle").stdout == here and "truth.c:" in here
