"""The package and the static build, made from a clone that is then deleted."""
import os
import shutil
from pathlib import Path

import pytest

import workloads
from harness import SONDE, run
from workloads import ROOT

MAIN_COMMANDS = """
sonde record -a -g -- ./truth split 1 && sonde report --stdio --no-children -g none | grep -m1 heavy &&
sonde script filerw -- ./truth files /tmp | grep 'All write events' &&
sonde ftrace -t function -T vfs_write -- ./truth files /tmp | grep -c vfs_write &&
sonde systrace -t 1 -o trace.txt && grep -m1 -o sched_switch trace.txt
"""


def make_clone(folder):
    origin = folder / "origin"
    tracked = run("git", "-C", ROOT, "ls-files", "-co", "--exclude-standard").stdout.splitlines()
    for name in filter(lambda name: (ROOT / name).exists(), tracked):
        os.makedirs((origin / name).parent, exist_ok=True)
        shutil.copy(ROOT / name, origin / name)
    git = ("git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (["init"], ["add", "."], ["commit", "-m", "Everything"]):
        run(*git, *step)
    run("git", "clone", origin.as_uri(), folder / "clone")
    shutil.rmtree(origin)
    return folder / "clone"


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    """Not optimised, since this is about what gets shipped where. In one build folder, the two share most objects."""
    folder = tmp_path_factory.mktemp("shipped")
    clone = make_clone(folder)
    build = clone / "build/static"
    quickly = ("-DCMAKE_BUILD_TYPE=None", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0")
    run(clone / "scripts/build", *quickly, timeout=1200, env={**os.environ, "BUILD_FOLDER": str(build)})
    run("cpack", cwd=build, timeout=600)
    shutil.copy(next(build.glob("sonde_*.deb")), folder / "sonde.deb")
    run(clone / "scripts/build-static", *quickly, timeout=1200)
    shutil.copy(build / "sonde", folder)
    shutil.rmtree(clone)
    return folder


def assert_main_commands_work(program):
    lines = run(ROOT / "scripts/guest", "--in", workloads.build("truth.c"), "--", MAIN_COMMANDS, timeout=600,
                env={**os.environ, "SONDE": str(program)}).stdout.splitlines()
    assert "heavy" in lines[0] and lines[1] == "All write events: 1010" and int(lines[2]) >= 1010
    assert lines[3] == "sched_switch"


def test_the_package(shipped):
    package = shipped / "sonde.deb"
    assert "libelf1" in run("dpkg-deb", "-f", package, "Depends").stdout
    run("dpkg-deb", "-x", package, "root")
    usr = Path("root/usr").resolve()
    for name in ("share/man/man1/sonde-record.1", "share/man/man7/sonde-perf.7", "share/zsh/vendor-completions/_sonde"):
        assert (usr / name).is_file()
    assert_main_commands_work(usr / "bin/sonde")
    assert "ExecStart=sonde agent " in (usr / "lib/systemd/system/sonde-agent.service").read_text()
    assert not list(Path("root").glob("**/*.wants"))

    run(usr / "bin/sonde", "record", "--", "true")
    Path("where.py").write_text("import os, sys\nsys.path.append(os.environ['PERF_EXEC_PATH'] + "
                                "'/scripts/python/Perf-Trace-Util/lib/Perf/Trace')\nimport Core\nprint(Core.__file__)")
    assert run(usr / "bin/sonde", "script", "-s", "where.py").stdout.startswith(f"{usr}/libexec/sonde/")


def test_the_static_build(shipped):
    program = shipped / "sonde"
    assert "statically linked" in run("file", program).stdout
    assert_main_commands_work(program)


@pytest.mark.parametrize("words, offered", [
    ("rep", "repair report"), ("report --std", "--stdio --stdio-color"), ("record -- --", "")])
def test_bash_completion(words, offered):
    script = f""". {ROOT}/scripts/completion/sonde.bash; COMP_WORDS=({SONDE} {words})
                 COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _sonde; echo "${{COMPREPLY[*]}}" """
    assert run("bash", "-c", script).stdout == offered + "\n"


def test_zsh_completion():
    script = f"""_describe() {{ print -rl -- ${{(P)2}} }}; words=({SONDE} report --) CURRENT=3
                 completer() {{ . {ROOT}/scripts/completion/_sonde }}; completer"""
    assert "--stdio:print text" in run("zsh", "-fc", script).stdout


def test_a_link_named_perf_serves_scripts():
    os.symlink(SONDE, "perf")
    script = f"""./perf record -F 999 -g -o p.data {workloads.build('truth.c')} split 0.2 && ./perf list sw &&
                 ./perf report -i p.data --stdio && ./perf script -i p.data &&
                 ./perf stat -x, -e page-faults true 2>&1"""
    assert all(word in run("sh", "-c", script).stdout for word in ("cpu-clock", "heavy", "page-faults"))
    assert "does not support perf's option --kcore" in run("./perf", "record", "--kcore", "true", status=129).stderr
