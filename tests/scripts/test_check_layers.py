"""The layer check passes a sound tree, and names each kind of violation."""
import sys
from pathlib import Path

import pytest

from harness import run
from workloads import ROOT

SOUND_TREE = {
    "lib/base/CMakeLists.txt": "sonde_library(base LINKS z)",
    "lib/base/private.h": "",
    "lib/base/file.cpp": '#include "private.h"\n#include "sonde/base/file.h"\n#include <vector>',
    "include/sonde/base/file.h": "",
    "lib/replay/CMakeLists.txt": "# Not sonde_library(replay USES tui)\nsonde_library(replay\n  USES base\n  LINKS z)",
    "include/sonde/replay/replay.h": '#include "sonde/base/file.h"',
    "lib/profile/CMakeLists.txt": "sonde_library(profile USES replay)",
    "include/sonde/profile/profile.h": '#include "sonde/replay/replay.h"',
    "cmd/support/command.h": '#include "sonde/base/file.h"',
    "cmd/report.cpp": '#include "support/command.h"\n#include "sonde/profile/profile.h"',
    **{f"tests/{library}/some_test.cpp": "TEST(Some, Thing) {}" for library in ("base", "replay", "profile")},
}
NOT_NAMED = "profile does not name base in its USES"


def check(changes, status):
    for name, text in {**SOUND_TREE, **changes}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    return run(sys.executable, ROOT / "scripts" / "lib" / "check_layers.py", ".", status=status).stderr


def test_a_sound_tree_passes():
    assert check({}, status=0) == ""


@pytest.mark.parametrize("name, text, words", [
    ("lib/profile/a.cpp", '#include "sonde/base/file.h"', NOT_NAMED),
    ("lib/profile/a.cpp", "#  include <sonde/base/file.h>", NOT_NAMED),
    ("lib/profile/deep/a.h", '#include "../../../include/sonde/base/file.h"', NOT_NAMED),
    ("lib/profile/a.cpp", '#include "sonde/replay/../base/file.h"', NOT_NAMED),
    ("include/sonde/profile/a.h", '#include "../base/file.h"', NOT_NAMED),
    ("lib/profile/a.cpp", '#include "sonde/profile/profile.h"\nsonde::base::File file;', NOT_NAMED),
    ("lib/replay/a.cpp", '#include "../base/private.h"', "lib/base/private.h, which is not a public header"),
    ("include/sonde/base/a.h", '#include "../../../lib/base/private.h"', "which is not a public header"),
    ("lib/replay/a.cpp", '#include "support/command.h"', "cmd/support/command.h, which is not a public header"),
    ("cmd/top.cpp", '#include "../lib/base/private.h"', "neither a public header nor in cmd/support"),
    ("cmd/support/a.cpp", '#include "../report.cpp"', "neither a public header nor in cmd/support"),
    ("lib/profile/CMakeLists.txt", "sonde_library(profile USES base replay)", "USES base, and includes none of it"),
    ("lib/base/CMakeLists.txt", "sonde_library(base USES replay)", "depend on each other"),
    ("lib/capture/CMakeLists.txt", "sonde_library(capture USES profile)", "USES profile, which is in a later layer"),
    ("lib/misc/CMakeLists.txt", "sonde_library(misc)", "misc has no place in LAYERS"),
    ("include/sonde/misc/a.h", "", "include/sonde/misc belongs to no library"),
    ("tests/replay/some_test.cpp", "// TEST(Some, Thing) {}", "replay has no GoogleTest"),
])
def test_each_violation_fails(name, text, words):
    assert words in check({name: text}, status=1)
