"""The help, the manual pages and bash completion agree with the command, and with one another."""
import functools
import json
import os
import re
import shlex
from pathlib import Path

import pytest

from harness import BUILD, EVTAP, ROOT, evtap, run, totals, wait_for
from parrot import start_parrot

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/*.md")]
OPTION = r"^  (?:-\w,|   ) (--[\w-]+)"
SHELL = """
source /usr/share/bash-completion/bash_completion
source "$1"
compopt() { :; }
COMP_LINE=$2 COMP_POINT=${#2}
shift 2
COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
_evtap "$1"
printf '%s\\n' "${COMPREPLY[@]}"
"""


@functools.cache
def commands():
    return re.findall(r"^  (\w+)  ", evtap("--help").stdout, re.M)


@functools.cache
def help_text(command):
    """Without its examples."""
    return evtap(command, "--help").stdout.split("Examples:")[0]


def options(command):
    return set(re.findall(OPTION, help_text(command), re.M))


def page(name):
    shown = run(["man", "--warnings", "-l", BUILD / "man" / name],
                env={**os.environ, "MANWIDTH": "200", "LC_ALL": "C"})
    assert not shown.stderr
    return shown.stdout


def complete(line):
    """What Tab offers at the end of `evtap LINE`. Bash also splits words at = and :."""
    line = f"{EVTAP} {line}"
    words = re.findall(r"[=:]|[^=: ]+", line) + [""] * line.endswith(" ")
    result = run(["bash", "-c", SHELL, "bash", ROOT / "cli/completion.bash", line, *words])
    assert not result.stderr
    return set(result.stdout.split("\n")) - {""}


def test_examples_use_only_options_that_exist():
    for command in commands():
        examples = evtap(command, "--help").stdout.split("Examples:\n")[1].replace("\\\n", "")
        for example in examples.splitlines():
            shlex.split(example)
            for name, rest in re.findall(r"evtap (\w+)(.*?)(?= -- |\||$)", example):
                assert set(re.findall(r" (--[\w-]+)", rest)) <= options(name), example


def command_lines(text):
    """The words after `evtap` of each command in a page's code, up to a pipe or another program."""
    code = re.findall(r"^ {4}(.*)", text, re.M) + re.findall(r"`([^`\n]+)`", text)
    start = r"(?:^\s*|[$|&;] |sudo |exec |=\S+ )evtap ([a-z].*?)(?= -- | [|&#>]|  |$)"
    return [shlex.split(found) for line in code for found in re.findall(start, line)]


def unknown_words(command, *words):
    if command not in commands():
        return {command}
    listed = help_text(command)
    known = options(command) | set(re.findall(r"^  (-\w),", listed, re.M))
    used = {word.split("=")[0] for word in words if re.match(r"--?[a-zA-Z]", word)}
    if command == "set":
        known |= set(re.findall(r"^ +(\w+)=", listed, re.M))
        used |= {word.split("=")[0] for word in words if re.match(r"[a-z]+=", word)}
    return used - known


def test_the_manual_uses_only_commands_and_options_that_exist():
    wrong = "`evtap frob`\n    A=1 evtap top -z --all -d 1s | sort -n\n    evtap set 1 kept=2"
    assert [unknown_words(*line) for line in command_lines(wrong)] \
        == [{"-z", "--all"}, {"kept"}, {"frob"}]
    lines = [(path.name, line) for path in PAGES for line in command_lines(path.read_text())]
    assert {line[0] for _, line in lines} >= set(commands())
    assert not [(name, line) for name, line in lines if unknown_words(*line)]


def test_the_source_names_only_pages_that_exist():
    skipped = (f"--exclude-dir={name}" for name in (".git", "build", "build-*", "node_modules"))
    found = run(["grep", "-rIoE", *skipped, r"docs/[a-z-]+\.md", "."], cwd=ROOT).stdout.splitlines()
    assert found and not [line for line in found if not (ROOT / line.split(":")[-1]).exists()]


def test_the_commands_page_has_every_option_under_its_command():
    parts = re.split(r"^   evtap (\w+)$", page("evtap.1").split("\nPROBES\n")[0], flags=re.M)
    sections = dict(zip(parts[1::2], parts[2::2]))
    assert list(sections) == commands()
    for name, text in sections.items():
        assert options(name) - {"--help"} <= set(re.findall(r"--[\w-]+", text)), name


def test_the_librarys_page_and_the_docs_have_every_setting():
    defined = set(re.findall(r'"EVTAP_(\w+)"', (ROOT / "live/settings.c").read_text()))
    assert "SIGNAL" in defined
    assert set(re.findall(r"^ +EVTAP_(\w+)=.*, --", page("libevtap.7"), re.M)) == defined
    table = (ROOT / "docs/commands.md").read_text()
    assert defined <= set(re.findall(r"^\| `(\w+)` ", table, re.M))


def test_the_readme_lists_every_page_and_no_link_is_dead():
    pages = {path: path.read_text() for path in PAGES}
    linked = {}
    for path, text in pages.items():
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = Path(os.path.normpath(path.parent / file)) if file else path
            assert target.exists(), (path.name, file)
            linked.setdefault(path, set()).add(target)
            titles = re.findall(r"^#+ (.*)", pages.get(target, "").lower(), re.M)
            anchors = {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}
            assert anchor in anchors | {""}, (path.name, file, anchor)
    assert set(ROOT.glob("docs/*.md")) <= linked[ROOT / "README.md"]


def test_the_docs_have_every_command_and_every_key_of_the_totals():
    manual = (ROOT / "docs/commands.md").read_text()
    assert set(re.findall(r"^\| \[`evtap (\w+)`", manual, re.M)) == set(commands())
    figures = totals(ROOT / "tests/recordings/version-1-haskell.eventlog")
    code = "".join((ROOT / f"report/{name}.c").read_text()
                   for name in ("json/totals", "text/trends", "text/groups", "text/thread_groups"))
    keys = set(re.findall(r'\b(?:json|put)_\w+\(&?json, (?:[^"\n]*, )?"(\w+)"', code))
    keys |= set(re.findall(r'[{ ]"(\w+)": ', json.dumps(figures)))
    quoted = re.findall(r"`([\w.]+)`", (ROOT / "docs/figures.md").read_text())
    assert "p99_ns" in keys and keys <= {key.split(".")[-1] for key in quoted}


def test_the_headers_page_has_the_whole_api():
    public = (ROOT / "include/evtap.h").read_text().split("not for direct use")[0]
    names = set(re.findall(r"^(?:#define|\w+) (evtap_\w+)[( ]", public, re.M | re.I))
    assert {"EVTAP_SCOPE", "evtap_trace"} <= names <= set(re.findall(r"\w+", page("evtap.3")))


def test_the_debian_package_has_this_version():
    version = evtap("--version").stdout.split()[1]
    assert (ROOT / "debian/changelog").read_text().startswith(f"evtap ({version})")


def test_completion_offers_every_command_and_option():
    assert complete("") == complete("help ") == set(commands())
    for command in commands():
        assert complete(f"{command} --") == options(command)


@pytest.mark.parametrize("line, offered", [
    ("tot", {"totals"}),
    ("totals --js", {"--json"}),
    ("totals fi", {"file.eventlog"}),
    ("totals --for ", set()),
    ("totals --for 5s fi", {"file.eventlog"}),
    ("snapshot -o f", {"folder"}),
    ("run --out=f", {"folder"}),
    ("run --tracing o", {"on", "off"}),
    ("run --signal US", {"USR1", "USR2"}),
    ("run --every=1s --out folder -- ldconfi", {"ldconfig"}),
    ("run --top ldconfi", {"ldconfig"}),
    ("set 1 trig", {"trigger="}),
    ("set 1 pau", {"pause"}),
    ("set 1 sig", set()),
    ("set name:shop tracing=of", {"off"}),
    ("frob --", set()),
])
def test_completion(line, offered, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"] + ":/sbin")
    Path("file.eventlog").touch()
    Path("folder").mkdir()
    assert complete(line) == offered


def test_completion_of_processes_runs_nothing_of_their_names(spawn):
    name = f"polly-{os.getpid()}"
    pids = {str(start_parrot(spawn, each).pid) for each in (name, "$(>planted)")}
    wait_for(lambda: pids <= complete("top "))
    assert complete(f"totals name:{name[:-1]}") >= {name}
    assert not Path("planted").exists()
