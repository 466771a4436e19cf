"""The zwrite command."""

import signal
import sys

from ._zwrite import _command


def main() -> None:
    """Run the command with this process's arguments."""
    # Python's own handler would wait for the command to end. Files are written atomically, so stopping at once is safe.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_command(["zwrite", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
