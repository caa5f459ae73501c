"""CSV in which a spreadsheet runs nothing, and from which every text can be had back."""

import csv
import re
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

_FORMULA = re.compile(r"(?![-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\Z)'*(\s*[=+\-@]|[\t\r])")
"""Text that starts with apostrophes gets one more, so that removing one is always right."""


def csv_text(
    columns: Sequence[tuple[Any, Sequence[Any]]],
    *,
    header: bool = True,
    guarded: set[str] | None = None,
) -> str:
    """Text that would run as a formula gets an apostrophe before it, and joins `guarded`."""
    lines: list[str] = []
    guarded = set() if guarded is None else guarded
    # The writer may quote a lone CR only if its own lines end with one.
    writer = csv.writer(SimpleNamespace(write=lines.append), lineterminator="\r\n")
    if header:
        writer.writerow(_inert([name for name, _ in columns], guarded))
    writer.writerows(zip(*(_inert(cells, guarded) for _, cells in columns), strict=True))
    return "".join([f"{line[:-2]}\n" for line in lines])


def _inert(cells: Sequence[Any], guarded: set[str]) -> Sequence[Any]:
    risky = {cell for cell in set(cells) if isinstance(cell, str) and _FORMULA.match(cell)}
    guarded |= risky
    return [f"'{cell}" if cell in risky else cell for cell in cells] if risky else cells
