"""Print the shell settings that let GRC and Python find this installation.

For the current shell:  eval "$(adapteq env)"
For every login:        adapteq env >> ~/.profile
"""

import argparse
import shlex
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options: there are none."""


def run(arguments: argparse.Namespace) -> None:
    """Print one export a line; each keeps what its variable already holds."""
    packages = Path(__file__).absolute().parents[3]
    blocks = Path("share/gnuradio/grc/blocks")
    prefixes = (folder for folder in packages.parents if any((folder / blocks).glob("adapteq_*")))
    if (prefix := next(prefixes, None)) is None:
        raise ValueError(f"{packages} is not an installation; in a checkout, use scripts/run")
    folders = {"PATH": prefix / "bin", "PYTHONPATH": packages, "GRC_BLOCKS_PATH": prefix / blocks}
    for name, folder in folders.items():
        print(f'export {name}={shlex.quote(str(folder))}"${{{name}:+:${name}}}"')
