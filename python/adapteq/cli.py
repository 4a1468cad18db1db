# SPDX-License-Identifier: GPL-3.0-or-later
"""The ``adapteq`` command.

Each public module of `commands` is one sub-command of the same name. Its docstring is the help,
``add_arguments(parser)`` declares its options and ``run(arguments)`` does the work. A `ValueError`
or `OSError` that ``run`` raises reaches the user as one line and exit status 1.
"""

import argparse
import importlib
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from gnuradio import gr

from . import commands
from .version import __version__


class _Parser(argparse.ArgumentParser):
    """A parser that reports a mistake in one line instead of repeating the usage."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def _build_parser(requested: str) -> argparse.ArgumentParser:
    """Declare the requested sub-command alone, which starts faster, or all if it is unknown."""
    parser = _Parser(prog="adapteq", description="Adaptive equalizers for impulsive noise.")
    version = f"adapteq {__version__} (GNU Radio {gr.version()})"
    parser.add_argument("--version", action="version", version=version)
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    names = [m.name for m in pkgutil.iter_modules(commands.__path__) if not m.name.startswith("_")]
    for name in [requested] if requested in names else names:
        module = importlib.import_module(f"{commands.__name__}.{name}")
        description = module.__doc__ or ""
        subparser = subparsers.add_parser(
            name,
            help=description.partition("\n")[0].replace("%", "%%"),
            description=description,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(subparser)
        subparser.set_defaults(run=module.run)
    return parser


def _describe(error: Exception) -> str:
    """Return the cause of a failure as one line."""
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    else:
        text = str(error) or type(error).__name__
    return " ".join(text.splitlines())


def _exit_on_signal(number: int, _frame: object) -> NoReturn:
    """Unwind the stack, so that unfinished files are removed."""
    raise SystemExit(128 + number)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with `argv`, by default the process's arguments; return the exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    arguments = _build_parser(words[0] if words else "").parse_args(words)
    if argv is None:
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                signal.signal(number, _exit_on_signal)
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left. Python would fail again when it flushes standard output on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (ValueError, OSError, MemoryError, ModuleNotFoundError) as error:
        print(f"adapteq {arguments.command}: error: {_describe(error)}", file=sys.stderr)
        return 1
    return 0
