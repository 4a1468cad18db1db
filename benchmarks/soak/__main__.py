"""Run each block for a long time with faults mixed in, and check that none leaves a trace."""

import argparse
import re

import numpy as np
from gnuradio import gr
from gnuradio.adapteq.experiments.tables import print_table
from tqdm import tqdm

from .run import Record, soak
from .subjects import all_subjects

MOST_LOSS_DB = 3
MOST_GROWTH_BYTES = 4e6


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser("scripts/soak", description=__doc__)
    add = parser.add_argument
    add("pattern", nargs="?", default="", help="soak the blocks that match this regular expression")
    add("--samples", type=float, help="for each block (default: 1e9, and 1e8 for slow ones)")
    add("--episodes", type=int, default=1000, help="faults for each block (default: 1000)")
    add("--seed", type=int, default=0)
    return parser.parse_args()


def memory_growth(record: Record) -> int:
    """Bytes gained from the second quarter to the last; the least of each ignores temporaries."""
    _, early, _, late = np.array_split(record.resident_bytes, 4)
    return late.min() - early.min()


def complaints(record: Record, episodes: int) -> list[str]:
    """Return what the block did wrong."""
    found = []
    if len(record.errors_db) < episodes:
        found.append(f"it stopped after {len(record.errors_db)} episodes")
    if record.non_finite:
        found.append(f"{record.non_finite} outputs were not finite")
    if memory_growth(record) > MOST_GROWTH_BYTES:
        found.append("memory grew")
    losses = np.subtract(record.errors_db, record.errors_db[0])
    if failed := np.flatnonzero(~(losses <= MOST_LOSS_DB)).tolist():
        examples = "; ".join(f"{number}, after {record.faults[number]}" for number in failed[:3])
        found.append(f"{len(failed)} probes lost over {MOST_LOSS_DB} dB ({examples})")
    return found


def main() -> None:
    """Print a Markdown table, and fail if any block did."""
    arguments = parse_arguments()
    subjects = [subject for subject in all_subjects() if re.search(arguments.pattern, subject.name)]
    if not subjects or arguments.episodes < 4:
        raise SystemExit("it needs a pattern that matches a block, and at least 4 episodes")
    gr.logging().set_default_level(gr.log_levels.err)  # each buffer's size would be announced
    rows, has_failed = [], False
    for subject in tqdm(subjects, leave=False, disable=None):
        samples = int(arguments.samples or subject.samples)
        record = soak(subject, samples, arguments.episodes, arguments.seed)
        errors, found = record.errors_db, complaints(record, arguments.episodes)
        has_failed |= bool(found)
        figures = (errors[0], np.median(errors), max(errors), memory_growth(record) / 1e6)
        cells = (f"{figure:.1f}" for figure in figures)
        rows.append((subject.name, f"{samples:.0e}", *cells, "; ".join(found) or "passed"))
    header = ("block", "samples", "first, dB", "median", "worst", "memory growth, MB", "result")
    print_table(header, rows, markdown=True)
    raise SystemExit(has_failed)


main()
