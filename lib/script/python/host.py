"""Loads a perf script and works out how its handlers want to be called. run.cpp calls them."""
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable, Optional

CALLED, CALLCHAIN, SAMPLE_DICT, FIELDS_AS_DICT = 1, 2, 4, 8
Handler = tuple[Optional[Callable[..., Any]], int]

script = vars(sys.modules["__main__"])
syscall_names: dict[int, str] = {}


class BuiltInModules:
    """Imports Core and the other modules of ours where sys.path has none of that name."""

    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: object = None, target: object = None) -> Optional[ModuleSpec]:
        return ModuleSpec(name, self) if name in self.sources else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(compile(self.sources[module.__name__], f"<sonde>/{module.__name__}.py", "exec"), vars(module))


def load(argv: list[bytes], modules: dict[str, str], syscalls: dict[int, str]) -> None:
    syscall_names.update(syscalls)
    sys.dont_write_bytecode = True
    sys.meta_path.append(BuiltInModules(modules))
    sys.argv = [os.fsdecode(word) for word in argv]
    sys.path.insert(0, os.path.dirname(os.path.abspath(sys.argv[0])))
    script.update(__file__=sys.argv[0], perf_script_context=0)
    with open(sys.argv[0], "rb") as source:
        code = compile(source.read(), sys.argv[0], "exec")
    exec(code, script)
    if script.get("perf_db_export_mode"):
        sys.exit("sonde script: sonde does not support perf's database export mode\nhint: run this script under perf")


def notify(name: str) -> None:
    if name in script:
        script[name]()
    sys.stdout.flush()


def parameters_of(function: Any) -> list[str]:
    """The positional parameters. This is not `inspect`, whose import takes as long as Python's start."""
    while hasattr(function, "__wrapped__"):
        function = function.__wrapped__
    code = getattr(function, "__code__", None)
    return list(code.co_varnames[hasattr(function, "__self__"):code.co_argcount]) if code else []


def sample_handler() -> Handler:
    function = script.get("process_event")
    return function, CALLED | SAMPLE_DICT if function else 0


def tracepoint_handler(name: str, field_count: int, tables: list[tuple[str, int, str, dict[int, str]]]) -> Handler:
    define_value_names(name, tables)
    if function := script.get(name):
        # Seven parameters always come first. One to spare is the call chain, unless its name says otherwise.
        parameters = parameters_of(function)
        spare = len(parameters) - 7 - field_count
        if spare == 1 and "chain" not in parameters[7] and any(word in parameters[-1] for word in ("sample", "dict")):
            return function, CALLED | SAMPLE_DICT
        return function, CALLED | (CALLCHAIN if spare != 0 else 0) | (SAMPLE_DICT if spare > 1 else 0)
    if function := script.get("trace_unhandled"):
        return function, CALLED | CALLCHAIN | FIELDS_AS_DICT | (SAMPLE_DICT if len(parameters_of(function)) > 3 else 0)
    return None, 0


def define_value_names(event: str, tables: list[tuple[str, int, str, dict[int, str]]]) -> None:
    core: Any = sys.modules.get("Core")
    for field, is_flags, delimiter, names in tables if hasattr(core, "define_flag_field") else ():
        if is_flags:
            core.define_flag_field(event, field, delimiter)
        for value, text in names.items():
            (core.define_flag_value if is_flags else core.define_symbolic_value)(event, field, value, text)


def explain(error: BaseException, frames: Any) -> int:
    """Prints what the user should see of an exception, and returns the exit status."""
    if isinstance(error, BrokenPipeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    if isinstance(error, SystemExit):
        if error.code is None or isinstance(error.code, int):
            return error.code or 0
        print(error.code, file=sys.stderr)
        return 1
    import traceback
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames or None)
    return 1
