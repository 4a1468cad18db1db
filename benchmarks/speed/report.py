"""The results as Markdown tables."""

import os
import platform
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gnuradio import adapteq, gr
from gnuradio.adapteq.experiments.tables import format_table

from . import native
from .matrix import GRID
from .race import Result

#: With AVX2 alone, no target is higher than this.
AVX2_TARGET = 2
_MARKER = "<!-- scripts/benchmark --write replaces everything below -->"


def as_markdown(results: Sequence[Result], avx2_results: Sequence[Result], clock: float) -> str:
    """Return all tables; `avx2_results` are those of a second pass, where AVX2 is not the best."""
    parts = ["## Machine", _machine(clock, bool(avx2_results))]
    aimed = [result for result in results if result.row.target]
    if aimed:
        met = sum(result.ratio >= result.row.target for result in aimed)
        parts.append(f"{met} of the {len(aimed)} rows with a target meet it.")
    grid = [result for result in results if result.row.section == GRID]
    if headline := [result for result in grid if _is_headline(result)]:
        parts += ["## Array API, 11 taps", _list_table(headline, clock)]
    for section in dict.fromkeys(result.row.section for result in results):
        if section != GRID:
            members = [result for result in results if result.row.section == section]
            parts += [f"## {section}", _list_table(members, clock)]
    if avx2_results:
        parts += ["## AVX2 alone", _list_table(avx2_results, clock)]
    if grid:
        parts.append(f"## {GRID}")
    for rule in dict.fromkeys(result.row.setup.rule for result in grid):
        parts += [f"### {rule}", _grid_table([r for r in grid if r.row.setup.rule == rule])]
    return "\n\n".join(parts) + "\n"


def write_page(page: Path, tables: str) -> None:
    """Replace the page's tables and keep its prose."""
    prose = page.read_text().split(_MARKER)[0]
    page.write_text(f"{prose}{_MARKER}\n\n{tables}")


def _is_headline(result: Result) -> bool:
    return result.row.setup.taps == 11 and result.row.target is not None


def _machine(clock: float, has_avx2_pass: bool) -> str:
    pairs = (line.split(":", 1) for line in Path("/proc/cpuinfo").read_text().splitlines() if line)
    cpu = {key.strip(): value.strip() for key, value in pairs}
    name = cpu.get("model name", platform.machine())
    if "cpu family" in cpu:
        name += f" (family {cpu['cpu family']}, model {cpu['model']})"
    best = adapteq.simd_targets()[0]
    simd = f"The best SIMD target here is {best}"
    if best == "AVX2" and not has_avx2_pass:
        simd += ": the CPU has no AVX-512, so these are also the figures for AVX2 alone"
    return (
        f"{name}, {os.cpu_count()} CPUs, at a measured {clock / 1e9:.2f} GHz. "
        f"GNU Radio {gr.version()}, liquid-dsp {native.liquid_version()}.\n{simd}."
    )


def _list_table(results: Sequence[Result], clock: float) -> str:
    head = ["case", "M/s", "cycles", "limit", "peer", "peer M/s", "ratio", "target"]
    lines = [
        [
            _with_remark(result.row.label, result.remark),
            _figure(result.rate / 1e6),
            _figure(clock / result.rate),
            _latency_limit(result, clock),
            _with_remark(result.row.peer.name, result.peer_remark),
            _figure(result.peer_rate / 1e6),
            f"{_figure(result.ratio)}×",
            _verdict(result),
        ]
        for result in results
    ]
    return format_table(head, lines, markdown=True)


def _grid_table(results: Sequence[Result]) -> str:
    lengths = sorted({result.row.setup.taps for result in results})
    lines: dict[str, dict[int, str]] = {}
    for result in sorted(results, key=lambda result: (result.row.peer.name, result.row.setup.sps)):
        setup = result.row.setup
        peer = f"*{result.row.peer.name}, sps {setup.sps}*"
        peer_cell = _with_remark(_figure(result.peer_rate / 1e6), result.peer_remark)
        lines.setdefault(peer, {})[setup.taps] = f"*{peer_cell}*"
        cell = f"{_figure(result.rate / 1e6)} ({_figure(result.ratio)}×)"
        cell += "†" if result.remark else ""
        label = str(replace(setup, taps=0)).removeprefix(f"{setup.rule} ").replace(" 0 taps,", "")
        lines.setdefault(label, {})[setup.taps] = f"{cell} {_verdict(result)}".strip()
    return format_table(
        ["M/s (ratio)", *(f"{taps} taps" for taps in lengths)],
        ([label, *(cells.get(taps, "") for taps in lengths)] for label, cells in lines.items()),
        markdown=True,
    )


def _latency_limit(result: Result, clock: float) -> str:
    setup = result.row.setup
    if not setup or setup.rule == "rmc" or (setup.mode, setup.step) != ("trained", "given"):
        return ""
    return _figure(clock * native.latency_seconds(weighs=setup.rule != "lms"))


def _verdict(result: Result) -> str:
    if not (target := result.row.target):
        return ""
    return f"{target:g}× {'met' if result.ratio >= target else '**missed**'}"


def _with_remark(text: str, remark: str) -> str:
    return f"{text} ({remark})" if remark else text


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")
