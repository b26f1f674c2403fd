"""The `bridle` command of a wheel that carries the binary."""

import os
import subprocess
import sys

from ._process import PACKED


def main() -> int:
    command = [str(PACKED), *sys.argv[1:]]
    if sys.platform != "win32":  # There, a process cannot become another.
        os.execv(PACKED, command)
    return subprocess.call(command)
