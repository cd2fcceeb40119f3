"""What the binaries need of the system. The command loads its larger libraries only on demand."""
import os
import re
from pathlib import Path

import pytest

from harness import BUILD, EVTAP, LIBRARY, ROOT, SANITIZED, evtap, not_sanitized, run

LOG = ROOT / "tests" / "recordings" / "version-1-c.eventlog"
SONAMES = dict(re.findall(r'(\w+)_soname.*"(.*)"', (BUILD / "cli" / "sonames.c").read_text()))
PROBE_LIBRARIES = {"libbpf", "libdw", "libelf", "libZydis"}
LARGE = {"libmicrohttpd", "libcurl", "libgnutls", "libstdc++", *PROBE_LIBRARIES}
NO_SUCH_PID = 2 ** 22 + 1  # above the kernel's limit
LISTING = ["list", "--probes", NO_SUCH_PID]
PROBING = ["totals", os.getpid(), "--uprobe", "no_such_function"]
SERVING = ["metrics", NO_SUCH_PID]

needs_probes = pytest.mark.skipif("libbpf" not in SONAMES, reason="needs the bpf feature")


def loaded_by(arguments, status):
    """Which of the large libraries the dynamic loader says that it has initialized."""
    said = evtap(*arguments, env={**os.environ, "LD_DEBUG": "libs"}, status=status).stderr
    loaded = set(re.findall(r"calling init: \S*/(lib[^/.]+)\.so", said))
    assert "libc" in loaded
    return loaded & LARGE - ({"libstdc++"} if SANITIZED else set())


@pytest.mark.parametrize("arguments, status", [
    (["--version"], 0), (["metrics", "--help"], 0), (["list"], None), (["totals", LOG], 0),
    (["dump", LOG], 0), (["check", LOG], None), (["diff", LOG, LOG], 0), (["report", LOG], 0),
    (["snapshot", LOG], 0), (["run", "no-such-program"], 127), (["top", NO_SUCH_PID], None),
    (["set", NO_SUCH_PID], 1), (["record", NO_SUCH_PID, "-o", "out"], 1),
])
def test_other_commands_load_none_of_them(arguments, status):
    assert loaded_by(arguments, status) == set()


def test_metrics_loads_only_its_server():
    assert loaded_by(SERVING, 1) - {"libgnutls"} == {"libmicrohttpd"}


@needs_probes
def test_probes_load_only_theirs():
    assert loaded_by(LISTING, 1) == {"libelf"}
    assert loaded_by(PROBING, 1) == PROBE_LIBRARIES


@pytest.mark.parametrize("library, arguments", [
    ("libmicrohttpd", SERVING),
    pytest.param("libelf", LISTING, marks=needs_probes),
    *(pytest.param(name, PROBING, marks=needs_probes) for name in sorted(PROBE_LIBRARIES)),
])
@pytest.mark.parametrize("fault", ["file too short", "undefined symbol"])
def test_a_library_that_cannot_be_loaded_is_named(library, arguments, fault):
    soname = SONAMES[library]
    Path(soname).touch()
    if fault == "undefined symbol":
        run(["cc", "-shared", "-xc", "/dev/null", "-o", soname])
    env = {**os.environ, "LD_LIBRARY_PATH": os.getcwd()}
    said = evtap(*arguments, env=env, status=1).stderr
    assert said.startswith(f"evtap: cannot load {soname}, which this command needs: ")
    assert fault in said and said.count("\n") == 1
    assert run([EVTAP, "totals", LOG], env=env).stdout


def test_none_of_the_commands_own_sources_is_in_the_preloaded_library():
    own = re.compile(r" T (probe_source_create|tap_create|chrome_reader_create|script_parse)$",
                     re.M | re.I)
    assert len(own.findall(run(["nm", EVTAP]).stdout)) == 3 + ("libbpf" in SONAMES)
    assert not own.findall(run(["nm", LIBRARY]).stdout)


@not_sanitized("its runtime is part of the link")
@pytest.mark.parametrize("binary", [EVTAP, LIBRARY], ids=lambda binary: binary.name)
def test_glibc_2_34_is_enough(binary):
    needs = run(["readelf", "--version-info", binary]).stdout
    assert max(map(int, re.findall(r"Name: GLIBC_2\.(\d+)", needs))) <= 34
