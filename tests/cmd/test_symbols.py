"""PLT stubs, labels, OCaml, files with no section headers, and the rows of stripped code."""
import re
import shutil
from pathlib import Path

import pytest

import workloads
from harness import run, sonde
from places import functions, names_at, sample_at
from reports import addresses, report_json, shares, tables

ARM = "aarch64-linux-gnu-"

# Each call_X calls X, through a stub. That of `taken` is of the kind for functions whose address is used too.
CALLER = """
    int first(void), second(void), taken(void);
    static int one(void) { return 1; }
    void *a_resolver_with_a_long_name(void) { return one; }
    __attribute__((visibility("hidden"), ifunc("a_resolver_with_a_long_name"))) int chosen(void);
    #define CALL(name) __attribute__((noinline)) int call_##name(void) { return name() + 1; }
    CALL(first) CALL(second) CALL(taken) CALL(chosen)
    void *volatile address;
    int main(void) { address = taken; return call_first() + call_second() + call_taken() + call_chosen(); }"""
LIBRARY = "int first(void) { return 1; } int second(void) { return 2; } int taken(void) { return 3; }"
IBT = "-fcf-protection -Wl,-z,"


def link_caller(tools, linker, flags):
    """Returns the addresses of each stub's instructions up to its jump, by the function that it leads to."""
    Path("main.c").write_text(CALLER)
    Path("lib.c").write_text(LIBRARY)
    if linker in ("lld", "mold"):  # a cross compiler does not look for these by itself
        Path("ld").symlink_to(shutil.which(f"ld.{linker}"))
    choice = "-B." if Path("ld").exists() else f"-fuse-ld={linker}"
    static = "-static" in flags
    if not static:
        run(tools + "gcc", "-shared", "-fPIC", "lib.c", "-o", "lib.so")
    run(tools + "gcc", "-O2", choice, *flags.split(), "main.c", "lib.c" if static else "./lib.so", "-o", "app")
    stubs = {}
    for name in ["chosen"] if static else ["first", "second", "taken", "chosen"]:
        caller = run(tools + "objdump", f"--disassemble=call_{name}", "app").stdout
        start = int(re.search(r"\t(?:call|bl)\s+(\w+)", caller)[1], 16)
        code = run(tools + "objdump", "-d", f"--start-address={start}", f"--stop-address={start + 32}", "app").stdout
        up_to_jump = code[:re.search(r"\b(jmp|br)\s", code).end()]
        stubs[name] = [int(address, 16) for address in re.findall(r"(?m)^ +(\w+):\t", up_to_jump)]
    return stubs


def expect_stubs(stubs):
    assert names_at("app", sum(stubs.values(), [])) == [f"{name}@plt" for name in stubs for _ in stubs[name]]


@pytest.mark.parametrize("tools, linker, flags", [
    *((tools, linker, flags) for tools in ("", ARM) for linker in ("bfd", "gold", "lld", "mold")
      for flags in ("", "-Wl,-z,now -no-pie -fno-pie", "-static")),
    ("", "bfd", IBT + "ibtplt"), ("", "bfd", IBT + "ibtplt,-z,now"), ("", "bfd", IBT + "ibtplt -static"),
    ("", "lld", IBT + "force-ibt"), ("", "lld", "-Wl,-z,retpolineplt"), ("", "lld", "-Wl,-z,retpolineplt,-z,now"),
    ("", "lld", "-Wl,-z,rel"), ("", "mold", "-Wl,-z,now"),
    (ARM, "bfd", "-Wl,-z,force-bti,-z,pac-plt -no-pie"), (ARM, "lld", "-Wl,-z,force-bti,-z,pac-plt -no-pie -fno-pie")])
def test_plt_stubs_of_every_layout_have_names(tools, linker, flags):
    stubs = link_caller(tools, linker, flags)
    expect_stubs(stubs)
    del stubs["chosen"]  # only the symbol table knows its name
    for stripping in ("--strip-all", "--strip-sections") if stubs else ():
        run("llvm-objcopy", stripping, "app")
        expect_stubs(stubs)


def test_the_lazy_half_of_a_split_stub_has_its_name():
    link_caller("", "bfd", IBT + "ibtplt")
    pushes = re.findall(r"(?m)^ +(\w+):.*push +\$0x(\w+)", run("objdump", "-d", "-j", ".plt", "app").stdout)
    relocations = run("readelf", "-rW", "app").stdout.split(".rela.plt")[1].splitlines()[2:]
    expected = [re.search("first|second|$", relocations[int(number, 16)])[0] or "chosen" for _, number in pushes]
    assert names_at("app", [int(address, 16) for address, _ in pushes]) == [f"{name}@plt" for name in expected]
    assert {"first", "second"} <= set(expected)


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_a_file_with_no_section_headers_has_its_dynamic_symbols(hash_style):
    Path("lib.c").write_text(LIBRARY + "int away(void); int tail_call(void) { return away(); }")
    run("gcc", "-O2", "-fno-plt", "-shared", "-fPIC", f"-Wl,--hash-style={hash_style}", "lib.c", "-o", "lib.so")
    code = functions("lib.so")
    run("llvm-objcopy", "--strip-sections", "lib.so")
    assert names_at("lib.so", [addresses[-1] for addresses in code.values()]) == list(code) and len(code) == 4


ASSEMBLY = """
    .globl sized, start_alias, unsized, bare
    .type sized, @function
    start_alias:
    sized: .cfi_startproc; nop
    l1: nop; l2: nop; l3: nop; l4: nop; l5: nop; l6: nop; ret
    .cfi_endproc
    .size sized, . - sized
    unsized: .cfi_startproc; nop; ret; .cfi_endproc
    after_unsized: .cfi_startproc; nop; ret; .cfi_endproc
    bare: nop; ret
    after_bare: .cfi_startproc; nop; ret; .cfi_endproc
    .section .note.GNU-stack, "", @progbits
"""


def test_labels_belong_to_their_function_and_take_no_other():
    run("gcc", "-shared", "-x", "assembler", "-", "-o", "lib.so", input=ASSEMBLY)
    at = addresses("lib.so")
    assert names_at("lib.so", range(at["sized"], at["unsized"])) == ["sized"] * 8
    others = ["unsized", "after_unsized", "bare", "after_bare"]
    assert names_at("lib.so", [at[name] + 1 for name in others]) == others
    run("strip", "lib.so")
    assert names_at("lib.so", [at[name] + 1 for name in others]) == ["unsized", "[unknown]", "bare", "[unknown]"]


def test_ocaml_names_are_demangled():
    run("gcc", "-shared", "-x", "c", "-", "-o", "lib.so", input="int camlShapes__area_271(void) { return 1; }")
    assert names_at("lib.so", [addresses("lib.so")["camlShapes__area_271"]]) == ["Shapes.area_271"]
    assert list(shares("--no-demangle")) == ["camlShapes__area_271"]


def test_stripped_code_has_a_row_per_function():
    shutil.copy(workloads.build("truth.c"), "app")
    code = functions("app")
    heavy, light, main = code["heavy"], code["light"], code["main"]
    run("strip", "app")
    # The second caller's last instruction is the call.
    sample_at("app", [*heavy[1:4], light[2]], callers=[main[5], main[-1] + 1])

    def rows(*options):
        table = tables(sonde("report", "--sort", "sym", "-g", "none", *options).stdout)[0]
        return {int(name, 16): figures for name, figures in table.items()}
    assert rows() == {heavy[0]: [[75, 75]], light[0]: [[25, 25]], main[0]: [[100, 0]]}
    assert rows("--no-children") == {heavy[0]: [[75]], light[0]: [[25]]}
    assert rows("--no-children", "--symbols", f"{heavy[0]:#x},other") == {heavy[0]: [[75]]}
    assert "no symbols for 100.00% of samples" in sonde("report").stderr

    each = {*heavy[1:4], light[2]}
    assert set(rows("--no-children", "--no-group-unnamed")) == each
    assert {int(name, 16) for name in shares("--no-children")} == each
    separated = sonde("report", "-q", "-t", ",", "--sort", "sym", "-g", "none", "--no-children").stdout
    assert {int(name, 16) for name in re.findall(r"0x\w+", separated)} == each
    grouped = report_json("--group-unnamed", "--no-children", "--sort", "sym")["events"][0]["rows"]
    assert [(int(row["symbol"], 16), row["resolved"]) for row in grouped] == [(heavy[0], False), (light[0], False)]
