import json
from pathlib import Path

import pytest

import scene
import workloads
from harness import perf, run, sonde


def write(name, program=None, comm="app", **counts):
    recording = scene.Scene(program or workloads.build("truth.c"), comm)
    for symbol, count in counts.items():
        recording.sample(count, "main", "burn", symbol)
    return recording.save(name)


def compared(*arguments, **options):
    event = json.loads(sonde("diff", "--json", *arguments, **options).stdout)["events"][0]
    return {"total": event["total"], **{function["symbol"]: function for function in event["functions"]}}


def test_table_shows_share_and_cost_and_marks_what_exceeds_noise():
    old, new = write("old", heavy=6000, medium=3000, light=1000), write("new", heavy=9000, medium=3020, nap=5)
    rows = [line.split() for line in sonde("diff", old, new).stdout.splitlines() if not line.startswith("#")]
    assert rows == [line.split() for line in [
        "10.0 s 12.0 s +2.02 s +20.2% * (total)",
        "60.00% 74.84% +14.84 * 6.00 s 9.00 s +3.00 s +50.0% * [.] heavy",
        "10.00% 0.00% -10.00 * 1.00 s 0 ns -1.00 s gone * [.] light",
        "30.00% 25.11% -4.89 * 3.00 s 3.02 s +20.0 ms +0.7% [.] medium"]]
    nap = compared(old, new)["nap"]
    assert (nap["cost_change"], nap["cost_change_percent"], nap["cost_exceeds_noise"]) == (5_000_000, None, False)


def test_functions_match_across_renamed_programs_and_compiler_copies():
    rebuilt = Path.cwd() / "app-2.0"
    run("objcopy", "--redefine-sym=heavy=heavy.constprop.0.isra.0", "--redefine-sym=light=heavy.cold",
        workloads.build("truth.c"), rebuilt)
    new = write("new", rebuilt, "app-2.0", **{"heavy.constprop.0.isra.0": 50, "heavy.cold": 10, "medium": 30})
    functions = compared(write("old", heavy=60, medium=30), new)
    assert {name: change["cost_change"] for name, change in functions.items()} == {"total": 0, "heavy": 0, "medium": 0}


def test_children_and_the_default_file_names():
    write("perf.data.old", heavy=100)
    write("perf.data", heavy=100, light=50)
    assert "burn" not in compared()
    assert compared("--children")["burn"]["cost_change"] == 50 * scene.MILLISECOND


@pytest.mark.parametrize("new, limit, culprits", [
    (dict(heavy=12050, medium=5980, light=2030), 0, []),
    (dict(heavy=13200, medium=6600, light=2200), 5, ["total", "heavy", "medium"]),
    (dict(heavy=13200, medium=6600, light=2200), 15, []),
    (dict(heavy=12000, medium=6600, light=2000), 5, ["medium"]),
    (dict(heavy=6000, medium=6000, light=2000), 1, []),
    (dict(heavy=12000, medium=6000, light=2000, nap=100), 5, []),
    (dict(heavy=12000, medium=6000, light=2000, nap=400), 5, ["nap"])])
def test_fail_above(new, limit, culprits):
    files = write("old", heavy=12000, medium=6000, light=2000), write("new", **new)
    found = compared(*files, "--fail-above", limit, status=3 if culprits else 0)
    assert [name for name, change in found.items() if change["regression"]] == culprits


def test_too_few_samples_to_judge_are_called_out():
    done = sonde("diff", write("old", heavy=100), write("new", heavy=110), "--fail-above", "5%")
    assert "a rise of up to 37.3% passes as noise" in done.stderr


def test_real_runs_trip_only_on_a_planted_slowdown():
    same = workloads.build("fixed_work.c")
    slower = workloads.build("fixed_work.c", *workloads.FRAME_POINTERS, "-DHEAVY=70")
    # All at once on one CPU, so that whatever else the machine is doing slows all three alike.
    cpu = run("sh", "-c", "taskset -cp $$").stdout.split()[-1].replace("-", ",").split(",")[0]
    script = "".join(f"perf record -q -N -e cpu-clock:u -F 10000 -o {name} -- {program} & "
                     for name, program in (("first", same), ("second", same), ("slower", slower)))
    run("taskset", "-c", cpu, "sh", "-c", script + "wait")
    sonde("diff", "first", "second", "--fail-above", "5")
    assert "heavy went from" in sonde("diff", "first", "slower", "--fail-above", "5", status=3).stderr


def test_recordings_of_different_events_are_refused():
    perf("record", "-e", "page-faults", "-c", "1", "-o", "faults", "--", "true")
    assert "only clock has samples of cpu-clock" in sonde("diff", write("clock", heavy=5), "faults", status=1).stderr


def test_hostile_names_stay_text():
    scene.hostile("one")
    text = sonde("diff", "one", "one").stdout
    assert "\x1b" not in text and all(name in text for name in scene.HOSTILE_SHOWN)
    assert set(compared("one", "one")) == {"total", *scene.HOSTILE.values()}


@pytest.mark.parametrize("arguments, page", [
    (["--html"], "diff.html"), (["--html=a.html"], "a.html"), (["--html", "b.html"], "b.html"),
    (["--html", "-o", "c"], "c")])
def test_every_way_to_name_the_page(arguments, page):
    assert "heavy" in sonde("diff", *arguments, write("old", heavy=5), "old").stdout
    assert Path(page).read_text().startswith("<!DOCTYPE html>")
