"""The Haskell package, built by cabal with no network."""
import shutil
from pathlib import Path

from harness import ROOT, need, run, spans, totals
from hosting import plain_build


@plain_build
def test_the_package_writes_spans_attributes_counters_and_marks(tmp_path, monkeypatch):
    monkeypatch.setenv("CABAL_DIR", str(tmp_path))
    Path("config").touch()  # with no repository
    shutil.copytree(ROOT / "haskell", "package")
    shutil.copy(ROOT / "tests" / "programs" / "PackageUser.hs", "Main.hs")
    Path("cabal.project").write_text("packages: . package\npackage evtap\n  ghc-options: -Werror\n")
    Path("user.cabal").write_text(
        "cabal-version: 2.0\nname: user\nversion: 1\nbuild-type: Simple\nexecutable user\n"
        "  main-is: Main.hs\n  build-depends: base, evtap\n  default-language: Haskell2010\n"
        "  ghc-options: -eventlog\n")
    run([need("cabal"), "build", "-v1", "--offline", "user"])
    user, = [path for path in Path("dist-newstyle").resolve().glob("**/user") if path.is_file()]

    assert int(run([user]).stdout) == 0
    assert int(run([user, "+RTS", "-l"]).stdout) < 100
    figures = totals("user.eventlog")
    rows = spans(figures)
    assert {name: (row["count"], row["errors"], row["open"]) for name, row in rows.items()} == {
        "main": (1, 0, 0), "request": (1, 0, 0), "404 page": (1, 1, 0), "thrown": (1, 1, 0),
        "late": (1, 1, 0), "open": (1, 0, 0), "masked": (1, 0, 0), "literal": (10000, 0, 0)}
    assert rows["request"]["slowest"][0]["attributes"] == {
        "user_name": 'Zoë "7"?', "zip": "01234", "rows": -12, "ratio": 0.025}
    assert (rows["thrown"]["last_error"], rows["late"]["last_error"]) == ("ErrorCall", "Timeout")
    assert b"password" not in Path("user.eventlog").read_bytes()
    assert [(row["name"], row["last"]) for row in figures["counters"]] == [("queue depth", 3)]
    assert [row["name"] for row in figures["marks"]] == ["reloaded"]
