"""sonde diff of several runs, and of recordings that were not made alike."""
import json
import re
from pathlib import Path

import pytest

import scene
import workloads
from harness import sonde


def write(name, stacks=True, **counts):
    recording = scene.Scene(workloads.build("truth.c"), stacks=stacks)
    for symbol, count in counts.items():
        recording.sample(count, "main", "burn", symbol)
    return recording.save(name)


def runs(prefix, loads, heavy=3000):
    """Load slows all of a run alike."""
    return [write(f"{prefix}{index}", heavy=heavy * load // 100, medium=30 * load) for index, load in enumerate(loads)]


def event_of(done):
    [event] = json.loads(done.stdout)["events"]
    return event


def changes(done):
    return {function["symbol"]: function["cost_change"] for function in event_of(done)["functions"]}


def test_several_runs_pass_what_one_of_each_fails():
    old, new = runs("old", [90, 100, 110, 100]), runs("new", [115, 95, 105, 113])
    assert "several runs" in sonde("diff", old[0], new[0], "--fail-above", 5, status=3).stderr
    done = sonde("diff", *old, "vs", *new, "--fail-above", 5)
    assert "the runs differ so much" in done.stderr
    assert "exceeds the spread between runs" in done.stdout and "old0 and 3 more (4 runs, 24,000" in done.stdout
    # The means differ with a deviation of 6.11%. With 6 degrees of freedom, t is 3.71 for one test and 4.98 for four.
    assert [line.split() for line in done.stdout.splitlines() if not line.startswith("#")][:2] == [
        "6.00 s 6.42 s +420 ms +7.0% 1.36 s (total)".split(),
        "50.00% 50.00% +0.00 3.00 s 3.21 s +210 ms +7.0% 913 ms [.] heavy".split()]


def test_several_runs_find_a_slower_function_under_load():
    old, new = runs("old", [90, 100, 110]), runs("new", [95, 105, 100], heavy=3600)
    done = sonde("diff", "--json", "--fail-above", 5, *old, "vs", *new, status=3)
    event = event_of(done)
    assert (event["old_runs"], event["new_runs"]) == (3, 3) and "several runs" not in done.stderr
    assert [function["symbol"] for function in event["functions"] if function["regression"]] == ["heavy"]


def test_a_folder_is_one_run_and_the_sides_may_differ_in_number():
    Path("parts").mkdir()
    write("parts/a.data", heavy=30)
    write("parts/b.data", heavy=70)
    event = event_of(sonde("diff", "--json", "parts", "vs", write("a", heavy=90), write("b", heavy=110)))
    assert (event["old_runs"], event["new_runs"], event["total"]["cost_change"]) == (1, 2, 0)


def test_runs_of_folded_text_have_a_spread():
    for name, count in dict(a=100, b=120, c=105, d=125).items():
        Path(name).write_text(f"main;work {count}\n")
    done = sonde("diff", "--json", "a", "b", "vs", "c", "d")
    assert not event_of(done)["total"]["cost_exceeds_noise"] and "every change is marked" not in done.stderr


def test_the_page_is_given_a_bar_above_the_spread():
    sonde("diff", "--html", *runs("old", [80, 120]), "vs", *runs("new", [100, 140]))
    rise_in_deviations = (14400 - 12000) / (14400 + 12000) ** 0.5
    assert float(re.search(r'"deviations":([\d.]+)', Path("diff.html").read_text())[1]) > rise_in_deviations


@pytest.mark.parametrize("arguments, message", [
    ("a b c", "put 'vs' between"), ("vs a b", "goes once"), ("a b vs", "goes once"), ("a vs b vs c", "goes once"),
    ("- a vs -", "only once"), ("-c ratio a vs b", "does not average runs")])
def test_usage_errors(arguments, message):
    assert message in sonde("diff", *arguments.split(), status=2).stderr


def test_of_two_operands_vs_is_a_file():
    assert changes(sonde("diff", "--json", write("a", heavy=1), write("vs", heavy=3))) == {"heavy": 2_000_000}


@pytest.mark.parametrize("options", [[], ["--children"], ["--html"], ["--inline"]], ids=str)
@pytest.mark.parametrize("sides", [("deep", "flat"), ("flat", "deep")], ids=str)
def test_stacks_on_one_side_make_nothing_new(sides, options):
    write("deep", heavy=600, light=400)
    write("flat", stacks=False, heavy=600, light=400)
    done = sonde("diff", "--json", "--fail-above", 1, *options, *sides)
    assert changes(done) == {"heavy": 0, "light": 0}
    [warning] = json.loads(done.stdout)["warnings"]
    assert "deep has call stacks for cpu-clock and flat has none" in warning and warning in done.stderr


@pytest.mark.parametrize("options", [[], ["-e", "cpu-clock"], ["-e", "cpu-clock:u"]], ids=str)
@pytest.mark.parametrize("sides", [("roots", "users"), ("users", "roots")], ids=str)
def test_roots_recording_is_compared_with_a_users_on_user_code(sides, options):
    def sample(event, frame):
        return f"app 1 1.000000: 1000 {event}:\n\t{frame}\n\t1000 main+0x1 (/app)\n\n"

    work, copy = "2000 work+0x1 (/app)", "ffffffff81000100 copy+0x1 ([kernel.kallsyms])"
    Path("roots").write_text(5 * sample("cpu-clock", work) + 9 * sample("cpu-clock", copy))
    Path("users").write_text(5 * sample("cpu-clock:u", work))
    done = sonde("diff", "--json", *options, *sides)
    assert (event_of(done)["event"], changes(done)) == ("cpu-clock:u", {"work": 0})
    assert "just user code is compared" in done.stderr


@pytest.mark.parametrize("callee, row", [("hash", "[.] hash"), ("", "(60 small functions together)")])
def test_a_regression_spread_over_sixty_callers_is_no_noise(callee, row):
    def samples(count, *leaf_first):
        frames = "".join(f"\t1000 {name}+0x1 (/app)\n" for name in leaf_first if name)
        return count * f"app 1 1.000000: 1000000 cpu-clock:\n{frames}\n"

    for name, count in ("old", 10), ("new", 15):
        callers = "".join(samples(count, callee, f"caller{index}", "main") for index in range(60))
        Path(name).write_text(samples(9000, "steady", "main") + callers)
    marked = [line for line in sonde("diff", "--fail-above", 5, "old", "new", status=3).stdout.splitlines()
              if "+50.0% *" in line]
    assert len(marked) == 1 and marked[0].endswith(row)
    event = event_of(sonde("diff", "--json", "--fail-above", 5, "old", "new", status=3))
    change = event["functions"][0] if callee else event["small_functions"]
    assert change["cost_exceeds_noise"] and change["regression"]


def test_rows_go_by_the_size_of_the_change_whatever_its_sign():
    old, new = write("old", heavy=900, medium=500, light=10), write("new", heavy=910, medium=200, light=110)
    assert re.findall(r"\[\.\] (\w+)", sonde("diff", old, new).stdout) == ["medium", "light", "heavy"]
