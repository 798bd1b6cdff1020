"""No option of perf's is silently different: each is compared with perf, tested elsewhere, documented or refused."""
import re
import shlex
from itertools import takewhile

import pytest

import perf_options_live as live
import perf_options_reading as reading
from harness import SONDE, sonde
from perf_options import long_options
from workloads import ROOT

TABLES = {
    "report": reading.REPORT, "script": reading.SCRIPT, "annotate": reading.ANNOTATE, "diff": reading.DIFF,
    "evlist": reading.EVLIST, "buildid-list": reading.BUILDID_LIST,
    "record": live.RECORD_ATTRIBUTES + live.RECORD + live.RECORD_ATTACHED, "stat": live.STAT + live.STAT_ATTACHED,
    "list": live.LIST, "inject": live.INJECT, "buildid-cache": live.BUILDID_CACHE, "config": live.CONFIG,
    "top": [], "ftrace": [],
}

# Options that need the whole machine, a terminal or time, by the file in tests that has them, spelt as they are there.
ELSEWHERE = {
    "script": {"cmd/test_scripts.py": "-g -l"},
    "record": {"guest/test_record.py": "-a -C -u -G", "cmd/test_record_off_cpu.py": "--off-cpu",
               "cmd/test_record_nothing_lost.py": "--max-size --switch-max-files --overwrite"},
    "stat": {"guest/test_record.py": "-a -A -C -G --per-core --per-die --per-socket --per-node",
             "cmd/test_stat.py": "-d"},
    "top": {"cmd/test_top.py": "-p -d -E -z --show-nr-samples --show-total-period --fields --hierarchy "
                               "--column-widths --symbols --percentage --call-graph --ignore-callees "
                               "--hide_kernel_symbols --hide_user_symbols",
            "cmd/test_top_memory.py": "-e -c -m", "guest/test_top_system.py": "--stdio -F -s"},
    "ftrace": {"guest/test_ftrace.py": "-t -T -N -G --graph-opts",
               "guest/test_ftrace_options.py": "-p --tid -a -C -D -m -F -g --inherit --func-opts"},
}


def positive(name):
    return re.sub("^--no-", "--", name)


def named_by(words, spellings):
    """The long names of the options among some words."""
    options = (word.partition("=")[0] for word in takewhile(lambda word: word != "--", words))
    return {positive(spellings.get(option, option)) for option in options}


def mentions(text, word):
    return re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text)


@pytest.mark.parametrize("command", TABLES)
def test_every_shared_option_is_accounted_for(command):
    ours, theirs = long_options(SONDE, command), long_options("perf", command)
    shared = set(map(positive, ours.values())) & set(map(positive, theirs.values()))
    assert len(shared) >= 2
    tested = set().union(*(named_by(shlex.split(row.options), ours) for row in TABLES[command]),
                         *(named_by(words.split(), ours) for words in ELSEWHERE.get(command, {}).values()))
    page = (ROOT / "Documentation" / "sonde-perf.adoc").read_text()
    entries = re.split(r"\n(?=[\n|]|\* )", page)  # Paragraphs, rows of tables and items of lists.
    about = "\n".join(entry for entry in entries if mentions(entry, command))
    listed = set(map(positive, re.findall(r"--[\w-]+", about)))
    assert sorted({name for name in ours.values() if positive(name) in shared - tested - listed}) == []


@pytest.mark.parametrize("command, path", [(command, path) for command in ELSEWHERE for path in ELSEWHERE[command]])
def test_the_other_files_have_their_options(command, path):
    text = (ROOT / "tests" / path).read_text()
    assert [word for word in (command, *ELSEWHERE[command][path].split()) if not mentions(text, word)] == []


def refuses(command, option):
    # Should the option be taken, even with a value, the words after it still keep the command from running.
    done = sonde(command, option, "--unheard-of", "--unheard-of", status=2)
    return mentions(done.stderr, option) and "--unheard-of" not in done.stderr


@pytest.mark.parametrize("command", TABLES)
def test_perfs_other_options_are_refused_by_name(command):
    ours = set(map(positive, long_options(SONDE, command).values()))
    lacking = {name for name in long_options("perf", command).values() if positive(name) not in ours}
    assert [option for option in sorted(lacking | {"--not-in-perf-either"}) if not refuses(command, option)] == []


def test_no_timestamp_is_not_short_for_another_option():
    assert refuses("record", "--no-timestamp")
