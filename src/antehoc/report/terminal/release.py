"""A release check for the terminal: each metric, the worst slices, and the items that flipped."""

from rich.console import Group, RenderableType
from rich.text import Text

from antehoc.comparison.release import ReleaseCheck
from antehoc.errors import counted
from antehoc.report.release import columns, flip_sentences, outcome_sentence, rule_sentences, subject, where
from antehoc.report.terminal.comparison import pairing_sentences
from antehoc.report.terminal.outcome import STYLES
from antehoc.report.terminal.spacing import aligned, spaced
from antehoc.report.wording import EXPLORATORY, dropped_sentence, tone_of

_MOST_SLICES = 20
_MOST_EXPLAINED = 5


def render_release(check: ReleaseCheck) -> RenderableType:
    shown = max(_MOST_SLICES, sum(each.regressed or each.unchecked for each in check.slices))
    findings = [*check.overall, *check.slices[:shown]]
    cells = columns(check, findings)
    heading, *rows = aligned(cells, left=[*list(cells)[:-5], "Verdict"])
    styles = [STYLES[tone_of(each.difference.decision)] if each.regressed else "" for each in findings]
    table = [
        Text(row, style, no_wrap=True, overflow="ignore")
        for row, style in zip([heading, *rows], ["dim", *styles], strict=True)
    ]
    if rest := len(check.slices[shown:]):
        table.append(
            Text(f"and {counted(rest, 'more slice')}, none shown to be worse; --json has them", "dim")
        )
    details = [
        Text(line) for each in check.regressions[:_MOST_EXPLAINED] for line in flip_sentences(check, each)
    ]
    unclear = [each for each in check.slices[:shown] if each.unchecked or each.difference.estimate.cause]
    details += [
        Text(f"{where(check, each)}: {sentence}", "yellow" if each.difference.decision.worst_filling else "")
        for each in (*check.overall, *unclear[:_MOST_EXPLAINED])
        if (sentence := dropped_sentence(each.difference.decision) or each.difference.estimate.cause)
    ]
    pairing = dict.fromkeys(
        line for each in check.comparisons for line in pairing_sentences(each, level=False)
    )
    closing = (Text(line, "dim") for line in (*rule_sentences(check), *pairing, EXPLORATORY))
    return spaced(
        Text.assemble((subject(check), "bold"), f". {outcome_sentence(check)}"),
        Group(*table),
        Group(*details) if details else None,
        Group(*(Text(note, "yellow") for note in check.notes), *closing),
    )
