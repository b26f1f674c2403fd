"""What a server cannot know of the machine where tools run: where the project is, and where symbolic links lead."""

import contextlib
import functools
import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlencode

from ._values import HALF_A_PAIR
from .types import Json

# A call that needs more than this is refused, since a link that was missed could grant it.
MAX_LOOKUPS = 200_000
MAX_LINKS = 1000
# Past these the server takes a path to be unknown, wherever it leads.
MAX_LENGTH = 4096
MAX_NAMES = 128
MAX_HOPS = 64

TOO_MANY = "the call names too many files to check for symbolic links; name fewer"
NOT_TEXT = "a folder or a symbolic link on the call's way has a name that is not UTF-8; rename it"
NO_FOLDER = "the working directory cannot be found; start in one that exists"

WINDOWS = os.name == "nt"
DRIVE = re.compile("[a-zA-Z]:")
PER_PROCESS = ("/proc/", "/dev/std", "/dev/fd/")  # These links lead elsewhere for each process.


class Veto(Exception):
    """Its message is why the host will not run a call."""


class Machine:
    """Making one fixes the project as the working directory's."""

    def __init__(self) -> None:
        self.root = ""
        with contextlib.suppress(OSError):
            start = Path(os.path.realpath(os.getcwd()))
            self.root = str(next((up for up in (start, *start.parents) if os.path.exists(up / ".git")), start))
        home = os.path.expanduser("~")
        self.home = os.path.realpath(home) if os.path.isabs(home) else ""

    def describe(self, call: dict[str, Json]) -> tuple[dict[str, Json], dict[str, str]]:
        """Returns the fields and the headers to add to a call, which are none if it has a host of its own."""
        own = call.get("cwd", "")
        if "host" in call or not isinstance(own, str):  # The server refuses such a cwd.
            return {}, {}
        headers = {"Bridle-Located": urlencode({"cwd": own})}
        try:
            return self._locate(own, call.get("args")), headers
        except Veto as veto:
            return {"host": {"veto": str(veto)}}, headers

    def _locate(self, own: str, args: Json) -> dict[str, Json]:
        if not self.root:
            raise Veto(NO_FOLDER)
        _, absolute = _split(own, WINDOWS)
        cwd = own if absolute or own.startswith("~") else _place(own, self.root)
        search = LinkSearch(self.root, self.home, cwd)
        for text in {".", *_strings(args)}:
            search.add(text)
        if any(HALF_A_PAIR.search(name) for name in (self.root, self.home, cwd, *search.links.values())):
            raise Veto(NOT_TEXT)
        facts = {"root": self.root, "home": self.home, "links": search.links}
        host = {name: fact for name, fact in facts.items() if fact}
        return {"host": host} if not own and cwd == self.root else {"host": host, "cwd": cwd}


def _place(relative: str, root: str) -> str:
    """It does not clean the path, in which a `..` may come after a link."""
    try:
        here = os.path.join(os.getcwd(), relative) if relative else os.getcwd()
    except OSError:
        raise Veto(NO_FOLDER) from None
    # A folder that is under the root and not under the working directory can only have been meant from the root.
    rooted = os.path.join(root, relative)
    return rooted if os.path.exists(rooted) and not os.path.exists(here) else here


def _strings(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


class LinkSearch:
    """Finds the links on the way to each path of one call. It reads a path in every way that the server does."""

    def __init__(self, root: str, home: str, cwd: str) -> None:
        self.links: dict[str, str] = {}
        self._seen: set[str] = set()
        self._drive = [root[:2].upper()] if DRIVE.match(root) else []
        self._home = _split(home, WINDOWS)[0] if home else []
        self._cwd: list[str] = []
        self._cwd = self._names(cwd, WINDOWS)

    def add(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            text = posixpath.normpath(text)
        if not 0 < len(text) <= MAX_LENGTH:
            return
        ways = [self._names(spelling, WINDOWS) for spelling in _spellings(text)]
        if "\\" in text:
            ways.append(self._names(text, True))
        for names in ways:
            if len(names) <= MAX_NAMES:
                self._follow(names)
                if ".." in names:  # Some tools clean a path first.
                    self._follow(functools.reduce(_step, names, list[str]()))

    def _names(self, text: str, windows: bool) -> list[str]:
        """Returns the whole way to a file, with its `..`. It is empty if the start of it is unknown."""
        names, absolute = _split(text, windows)
        if absolute:
            return self._drive + names if names[0] == "" and names[1] else names
        if names[0] == "~":
            return self._home + names[1:] if self._home else []
        return self._cwd + names if self._cwd and not text.startswith("~") else []

    def _follow(self, names: list[str]) -> None:
        """Walks names as the kernel does."""
        at: list[str] = []
        left = names[::-1]
        hops = 0
        while left and hops <= MAX_HOPS:
            depth = len(at)
            at = _step(at, left.pop())
            if len(at) > depth and (target := self._target(at)):
                way, absolute = _split(target, WINDOWS)
                if len(at) + len(way) + len(left) > 2 * MAX_NAMES:
                    return
                at = [] if absolute else at[:depth]
                left += reversed(way)
                hops += 1

    def _target(self, names: list[str]) -> str | None:
        if WINDOWS and not DRIVE.match(names[0]):
            return None  # Looking at a share would send the user's credentials to a host that the model chose.
        path = names[0] + "\\" + "\\".join(names[1:]) if WINDOWS else "/" + "/".join(names)
        if path not in self._seen and not path.startswith(PER_PROCESS):
            self._seen.add(path)
            with contextlib.suppress(OSError, ValueError):  # It is no link, or no tool can go through it.
                self.links[path] = os.readlink(path)
            if len(self._seen) > MAX_LOOKUPS or len(self.links) > MAX_LINKS:
                raise Veto(TOO_MANY)
        return self.links.get(path)


def _spellings(text: str) -> set[str]:
    """Some tools trim a path, some take `~` for a name, and some take a URL."""
    spellings = {text, text.strip(" \t\r\n'\"")}
    if text.startswith("~/") and ".." in text:
        spellings.add("./" + text)
    if url := re.match("file:(?://[^/?#]*)?([^?#]*)", text, re.IGNORECASE):
        spellings.add(unquote(url[1]))
    return spellings


def _split(text: str, windows: bool) -> tuple[list[str], bool]:
    """Returns the names in a path, and whether they start from the top."""
    if windows:
        text = text.replace("\\", "/").removeprefix("//?/")
        text = re.sub("^/([a-zA-Z])/", r"\1:/", text)  # as Git's bash writes a drive
        if DRIVE.match(text):
            return [text[:2].upper(), *text[2:].split("/")], True
    return text.split("/"), text.startswith("/")


def _step(path: list[str], name: str) -> list[str]:
    """Returns a path after one more name."""
    if name == "..":
        return path if len(path) == 1 and DRIVE.match(path[0]) else path[:-1]
    return path if name in ("", ".") else [*path, name]
