"""The zwrite command."""

import itertools
import os
import re
import signal
import subprocess
import sys
from typing import NoReturn

from ._stand_in import NAMES, pass_to_children
from ._zwrite import _command


def run(arguments: list[str]) -> NoReturn:
    """Become Python with these arguments, and with every stand-in."""
    for option in itertools.takewhile(re.compile(r"-[bBdEiIOPqRsSuvx]+").fullmatch, arguments):
        if set(option) & set("EIS"):
            print(f"error: Python's option {option} would turn the stand-ins off, so leave it out", file=sys.stderr)
            sys.exit(2)
    pass_to_children(NAMES)
    command = [sys.executable, *arguments]
    if sys.platform == "win32":
        sys.exit(subprocess.call(command))
    os.execv(sys.executable, command)


def main() -> None:
    """Run the command with this process's arguments."""
    if sys.argv[1:2] == ["run"] and sys.argv[2:3] not in ([], ["-h"], ["--help"]):
        run(sys.argv[2:])
    # Python's own handler would wait for the command to end. Files are written atomically, so stopping at once is safe.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_command(["zwrite", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
