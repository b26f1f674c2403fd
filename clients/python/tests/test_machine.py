"""What the shared scenarios cannot set up."""

import os
from pathlib import Path

import pytest
from conftest import Sent

from bridle_client import Harness


@pytest.fixture
def root(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The working directory, which is in no Git repository."""
    monkeypatch.chdir(tmp_path)
    return tmp_path.resolve()


def test_the_root_is_fixed_and_the_working_directory_is_not(root: Path, sent: Sent) -> None:
    harness = Harness()
    (root / "svc/.git").mkdir(parents=True)
    os.chdir("svc")
    assert harness.guard("file.read", {"path": Path("config/key")})["code"] == "rule_blocked"
    assert (sent["/guard"][0]["host"]["root"], sent["/guard"][0]["cwd"]) == (str(root), str(root / "svc"))


def test_the_home_is_resolved_and_paths_in_it_are_followed(
    root: Path, sent: Sent, monkeypatch: pytest.MonkeyPatch
) -> None:
    (root / "real").mkdir()
    (root / "home").symlink_to("real")
    (root / "real/link").symlink_to("../svc/config")
    monkeypatch.setenv("HOME", str(root / "home"))
    assert Harness().guard("file.read", {"path": Path("key")}, cwd="~/link")["code"] == "rule_blocked"
    host = {"root": str(root), "home": str(root / "real"), "links": {str(root / "real/link"): "../svc/config"}}
    assert (sent["/guard"][0]["host"], sent["/guard"][0]["cwd"]) == (host, "~/link")


def test_a_loop_of_links_ends_and_odd_text_is_no_path(root: Path) -> None:
    (root / "loop").symlink_to("loop")
    assert Harness().guard("file.read", {"path": "loop/key"})["code"] == "rule_blocked"
    odd = ["", "/", "\0", "x" * 300, "a/" * 5000, "file://[", "file:/%ff", "~nobody"]
    assert Harness().guard("file.read", {"path": "notes", "odd": odd})["action"] == "allow"


def test_what_cannot_be_checked_is_vetoed(root: Path) -> None:
    def vetoed(harness: Harness, texts: list[str], why: str) -> bool:
        decision = harness.guard("file.read", {"path": "notes", "texts": texts})
        return decision.get("code") == "host_refused" and why in decision["reasons"][0]

    harness = Harness()
    links = [f"link{i}" for i in range(1001)]
    for link in links:
        os.symlink("notes", link)
    assert not vetoed(harness, links[:1000], "too many files")
    assert vetoed(harness, links, "too many files")
    assert vetoed(harness, [f"f{i}" + "/x" * 99 for i in range(2001)], "too many files")
    os.symlink(b"caf\xe9", "latin")
    assert vetoed(harness, ["latin"], "not UTF-8")
    os.mkdir("gone")
    os.chdir("gone")
    (root / "gone").rmdir()
    assert vetoed(harness, [], "working directory")
    assert vetoed(Harness(), [], "working directory")
