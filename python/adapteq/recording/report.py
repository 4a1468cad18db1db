"""The result of equalizing a recording, as JSON and as text."""

import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import metrics
from ..experiments.tables import format_table
from .score import Tally

#: Raised whenever a field changes its meaning or goes.
FORMAT_VERSION = 1


def numbers(values: NDArray) -> list:
    """Return values as JSON has them: a complex number is a pair of I and Q."""
    parts = np.stack([values.real, values.imag], -1) if np.iscomplexobj(values) else values
    return parts.tolist()


def scores(tally: Tally, has_after: bool = True) -> dict[str, Any] | None:
    """Return a tally's MSE and SER, or None if it is empty. An MSE of zero has no value in dB."""
    if not tally.symbols:
        return None
    result: dict[str, Any] = {
        "symbols": tally.symbols,
        "against": "decisions" if tally.errors is None else "known symbols",
    }
    for column, name in enumerate(("before", "after")):
        mse = tally.squared_error[column] / tally.symbols
        errors = None if tally.errors is None else int(tally.errors[column])
        result[name] = {
            "mse_db": float(metrics.decibels(mse)) if 0 < mse < np.inf else None,
            "median_db": tally.median_db(column),
            "errors": errors,
            "ser": None if errors is None else errors / tally.symbols,
        }
    if not has_after:
        result["after"] = dict.fromkeys(result["after"])
    return result


def as_json(summary: dict[str, Any]) -> bytes:
    """Return the summary as a JSON document."""
    return json.dumps({"format_version": FORMAT_VERSION, **summary}, indent=2).encode() + b"\n"


def as_text(summary: dict[str, Any]) -> str:
    """Return the summary as a few lines and a table."""
    count, first = summary["num_starts"], summary["starts"][0]
    times = "once," if count == 1 else f"{count:,} times, first"
    training = f"{summary['training_length']:,} symbols, {times} at sample {first:,}"
    lines = [
        f"Input          {summary['samples']:,} {summary['sample_type']} samples, "
        f"{summary['sps']} a symbol",
        f"Training       {training if summary['training_length'] else 'none (blind)'}",
        f"Constellation  {summary['constellation']}, {len(summary['points'])} points",
        f"Output         {summary['output_symbols']:,} symbols from {summary['rule']}",
    ]
    if rate := summary["sample_rate"]:
        lines[0] += f", {rate:,.10g} a second"
    if frequency := summary["centre_frequency"]:
        lines[0] += f", around {frequency:,.12g} Hz"
    lines[-1] += "".join(f", {name} {size}" for name, size in summary["sizes"].items())
    rows = []
    for key, label in (("training", "training, second half"), ("payload", "payload")):
        if (row := summary[key]) is None:
            continue
        if row["against"] == "decisions":
            label += ", against decisions"
        rows.append((label, f"{row['symbols']:,}", "before", *_cells(row["before"])))
        rows.append(("", "", "after", *_cells(row["after"])))
    header = ("", "symbols", "", "MSE", "median error", "SER")
    return "\n".join([*lines, "", format_table(header, rows)])


def _cells(side: dict[str, Any]) -> tuple[str, str, str]:
    def cell(key: str, template: str) -> str:
        return "-" if side[key] is None else template.format(side[key])

    return cell("mse_db", "{:.1f} dB"), cell("median_db", "{:.1f} dB"), cell("ser", "{:.3g}")
