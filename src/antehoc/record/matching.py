"""Whether every arm's result files have arrived."""

from collections.abc import Sequence
from pathlib import Path

from antehoc.errors import counted, listed
from antehoc.expression.formula import arms
from antehoc.inputs.ids import as_text
from antehoc.inputs.patterns import Match
from antehoc.inputs.source import Source
from antehoc.metrics.calls import on_counts
from antehoc.pairing.reach import rows_read
from antehoc.pairing.refusals import Setting, UnsettledError
from antehoc.plan.plan import Plan
from antehoc.plan.table import Table

_Files = dict[Path, str]  # each with what its path says besides the arm


def check_even(plan: Plan, name: str, found: Sequence[tuple[Match, Source]]) -> None:
    """Refuse an arm that lacks a file which another has.

    Pairing would not miss it: arms may differ in their seeds, and a plan may drop or fill in items.
    """
    table = plan.results[name]
    if table.uneven_files or not table.arm or (table.missing == "refuse" and not table.average_over):
        return
    compared = [
        arm for contrast in plan.contrasts_on(name) for arm in arms(on_counts(plan.formula(contrast)))
    ]
    files = _by_arm(found, table, compared) if compared else {}
    for arm, own in files.items():
        for other, theirs in files.items():
            if lack := _lack(own, theirs, other):
                raise UnsettledError(
                    f'"{arm}" {lack}',
                    Setting("If no more will come", "uneven_files", True),
                    first="Run again once it is there",
                )


def _by_arm(found: Sequence[tuple[Match, Source]], table: Table, compared: list[str]) -> dict[str, _Files]:
    files: dict[str, _Files] = {}
    for match, source in found:
        rows = rows_read(source.rows, table, compared)
        if table.arm not in rows.columns:
            continue
        roles = table.before_rename(set(table.id_columns) - {table.arm})
        said = ", ".join(f"{key} = {text}" for key, text in sorted(match.captures.items()) if key in roles)
        for arm in as_text(rows[table.arm].drop_nulls().unique()).sort():
            files.setdefault(arm, {})[match.path] = said
    return files


def _lack(own: _Files, theirs: _Files, other: str) -> str | None:
    """Arms whose seeds are all different lack nothing, if they have equally many."""
    ours, wanted = set(own.values()), set(theirs.values())
    if ours & wanted and (lacking := wanted - ours - {""}):
        return f'lacks the file for {listed(sorted(lacking), most=3)}, which "{other}" has'
    if len(own) < len(theirs):
        return f'has {counted(len(own), "file")}, and "{other}" has {len(theirs):,}'
    return None
