"""What filerw must say of the test programs, on any kernel."""
import json


def files(report, folder):
    """{(kind, name): (count, bytes)} from a JSON summary, for the files below `folder`."""
    found = {}
    for kind in ("read", "write"):
        for row in json.loads(report)[kind]["files"]:
            if row["file"].startswith(f"{folder}/"):
                count, size = found.get(key := (kind, row["file"][len(f"{folder}/"):]), (0, 0))
                found[key] = (count + row["count"], size + row["bytes"])
    return found


def accesses(report, kind, folder):
    """(name, position, bytes) of each access in a JSON report for one process."""
    return [(row["file"][len(f"{folder}/"):], row["position"], row["bytes"])
            for row in json.loads(report)[kind]["accesses"] if row["file"].startswith(f"{folder}/")]


def assert_truth_files(report, folder):
    assert json.loads(report)["lost"] == 0
    assert accesses(report, "read", folder) == [("a.log", 4096 * index, 4096) for index in range(500)]
    assert accesses(report, "write", folder) == [("a.log", 4096 * index, 4096) for index in range(1000)] + [
        ("sub/a.log", 1000 * index, 100) for index in range(10)]


def assert_file_calls(report, folder):
    assert accesses(report, "read", folder) == [
        ("in", 5, 21), ("in", 200, 22), ("in", 26, 23), ("in", 1060, 9), ("in", 49, 24), ("in", 300, 25),
        ("in", 325, 26), ("in", 73, 27)]
    assert accesses(report, "write", folder) == [
        ("in", 0, 1000), ("in", 1000, 11), ("in", 100, 12), ("in", 1011, 13), ("in", 1024, 14), ("in", 1038, 15),
        ("in", 1053, 16), ("out", 0, 24), ("out", 24, 25), ("out", 700, 26), ("out", 726, 27), ("out", 900, 31),
        ("out", 950, 32)]
    (failure,) = json.loads(report)["failed"]["accesses"]
    assert (failure["file"], failure["call"], failure["errno"]) == (f"{folder}/out", "read", 9)
