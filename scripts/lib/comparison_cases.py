"""The command lines that scripts/compare-release gives to both programs.

In a command, {input} is the input and {other} a second recording. {comm}, {pid}, {tid}, {dso} and {symbol} are those of
the input's heaviest function with a plain name. A command that ends in "< {input}" gets it through a pipe.
"""
import re
from dataclasses import dataclass

import decoders

PYTHON_SCRIPT = """
def trace_begin(): print("begin")
def process_event(sample): print(sample)
def trace_unhandled(name, context, fields, sample): print(name, fields, sample)
def trace_end(): print("end")
"""


@dataclass(frozen=True)
class Case:
    traits: frozenset[str]  # it runs on the inputs that have one of these
    command: str
    decoder: decoders.Decoder  # of what it writes, or else of what it prints

    @property
    def name(self) -> str:
        """The command, without the options that all of its kind have."""
        return re.sub(r" -i \{input\}| --stdio| -o -(?!\S)", "", self.command)


def cases(traits: str, start: str, *endings: str, decoder: decoders.Decoder = decoders.text) -> list[Case]:
    return [Case(frozenset(traits.split()), f"{start} {ending}".strip(), decoder) for ending in endings or [""]]


FILTERS = ("--comms {comm}", "--dsos {dso}", "--symbols {symbol}", "--pid {pid}", "--tid {tid}", "--cpu 0",
           "--time 50%/2", "--time 10%-30%", "--comms nobody")
NAMING = ("--inline", "--no-inline", "--no-demangle", "--max-stack 3", "--symfs .")
REPORT = "report -i {input} --stdio"
SCRIPT = "script -i {input}"
CONVERT = "convert -i {input} --to"
PAGE = "flamegraph -i {input} -o -"
DIFF = "diff {other} {input}"

CASES = [
    *cases("samples", REPORT, "", "--no-children -g none -n -s pid,dso,sym", "--header-only", "--stats"),
    *cases("fresh", REPORT, "--no-children", "-g none", "-g flat", "-g folded,callee", "-g fractal,5,caller", "-G",
           "-g graph,0.5,caller,count --no-children", "-g callee", "-n --show-total-period -g none", "-t , -n -g none",
           "--percent-limit 5", "--header -g none", "-s comm", "-s dso", "-s sym", "-s cpu,sym -g none",
           "-s tgid,tid -g none", "-s srcline -g none", "-s srcfile -g none", "-s sym,srcline --no-children", "-q",
           *NAMING, *FILTERS),
    *cases("fresh", "report --stdio -i - < {input}"),
    *cases("wall", REPORT, "--wall", "--wall -s comm,sym -g none"),
    *cases("syscalls sched filerw", REPORT, "-s trace -g none"),
    *cases("samples", "report -i {input} --json", decoder=decoders.indented_json),
    *cases("fresh", "report -i {input} --json", "--no-children -g none -s comm,pid,tid,cpu", "--percent-limit 5 -G",
           decoder=decoders.indented_json),

    *cases("samples", SCRIPT, "", "-G --ns --show-task-events --show-mmap-events --show-switch-events "
           "--show-lost-events", "-F comm,pid,tid,time,event,ip,sym,symoff,dso,misc"),
    *cases("samples", SCRIPT, "-F +addr", "-F +brstack", "-F +weight", "-s ../handlers.py"),
    *cases("fresh", SCRIPT, "-G", "-F +pid,-period", "-F tid,cpu,period,ip,sym", "-F ip,sym,srcline",
           "-F ip,srcline --full-source-path", "--reltime -G", "--deltatime -G", "--header -F time", "--header-only",
           "-g python", *NAMING, *FILTERS),
    *cases("fresh", "script -i - < {input}"),
    *cases("syscalls", "script report syscall-counts", "-i {input}", "truth-fp -i {input}"),
    *cases("sched", "script report sched-latency", "-i {input}", "truth -i {input}"),
    *cases("filerw", "script report filerw", "-i {input}", "truth -i {input}"),

    *cases("samples folded", PAGE, decoder=decoders.flame_page),
    *cases("fresh", PAGE, "--title a<b", "-i {other}", "--inline", "--comms {comm}", decoder=decoders.flame_page),
    *cases("wall", PAGE, "--wall", decoder=decoders.flame_page),
    *cases("events", PAGE, "-e cs/period=1/", decoder=decoders.flame_page),
    *cases("samples folded", "flamegraph -i {input} -o out.svg"),
    *cases("fresh", "flamegraph -i {input} -o out.svg", "--width 600 --inline"),

    *cases("samples folded", DIFF),
    *cases("fresh", DIFF, "--children", "--fail-above 5", "--percent-limit 3", "--inline", "-e cpu-clock"),
    *cases("fresh", DIFF, "--json", "--json --children", decoder=decoders.indented_json),
    *cases("fresh", DIFF, "--html=-", decoder=decoders.flame_page),
    *cases("samples", "diff {input} {input} --json", decoder=decoders.indented_json),
    *cases("wall", "diff {input} {input} --wall"),

    *cases("samples folded trace", CONVERT, "folded"),
    *cases("fresh folded", f"{CONVERT} folded", "--weight samples", "-i {other}", "-i {input}", "-e nothing"),
    *cases("fresh", f"{CONVERT} folded", *NAMING, *FILTERS),
    *cases("fresh folded", "convert --to folded -i - < {input}"),
    *cases("events", f"{CONVERT} folded", "-e cs/period=1/"),
    *cases("wall", f"{CONVERT} folded", "--wall"),
    *(case for name, decoder in (("pprof", decoders.pprof), ("speedscope", decoders.speedscope),
                                 ("firefox", decoders.firefox))
      for traits, options in (("samples folded", ""), ("fresh folded", "-i {other}"), ("events", "-e cs/period=1/"),
                              ("wall", "--wall"))
      for case in cases(traits, f"{CONVERT} {name}", options, decoder=decoder)),
    *cases("samples trace", CONVERT, "text"),
    *cases("samples trace", CONVERT, "perfetto", decoder=decoders.binary),
    *cases("samples trace", CONVERT, "timeline", decoder=decoders.timeline_page),

    *cases("fresh", "annotate -i {input} --stdio", "--percent-limit 3", "{symbol}",
           "-n --show-total-period --asm-raw -M intel --no-source {symbol}", "nothing"),
    *cases("fresh", "archive -i {input} -o out.tar.zst", decoder=decoders.bundle),
    *cases("samples", "repair -i {input} -o out.data", decoder=decoders.binary),
]
