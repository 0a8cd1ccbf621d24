"""A sequential run: each judged interval, look by look."""

from collections.abc import Iterator
from dataclasses import replace

from antehoc.report.contrast import ends
from antehoc.report.document.blocks import Block, Figure
from antehoc.report.document.figures.intervals import Row, forest
from antehoc.report.document.sections.verdicts import Analysed
from antehoc.report.numerals import minus, numerals
from antehoc.report.wording import tone_of
from antehoc.verdict.course import Course

_WIDEST = 8  # times the last interval; one from three seeds can be so wide that it would hide the rest


def by_look(analysed: Analysed, course: Course | None) -> Iterator[Block]:
    if course is None or not course.looks:
        return
    last = course.looks[-1].outcome
    judged = {
        contrast: name for name in reversed(last.verdicts) for contrast in analysed.analysis.judged(name)
    }
    for contrast in (name for name in last.contrasts if name in judged):
        final = ends(last.contrasts[contrast])
        rows, lines = [], []
        for look, count in zip(course.looks, course.planned, strict=False):
            estimate = look.outcome.contrasts[contrast]
            row = Row(f"{count:,}", minus(numerals(estimate).value), estimate.value, ends(estimate))
            if final and row.ends and row.ends[1] - row.ends[0] > _WIDEST * (final[1] - final[0]):
                row = replace(row, ends=None, ink="quiet")
            rows.append(row)
            written = str(numerals(estimate)) if ends(estimate) else "no interval"
            lines.append(f"{row.name.rjust(len(f'{course.count:,}'))}  {written}")
        rows[-1] = replace(rows[-1], ink=tone_of(last.verdicts[judged[contrast]]))
        caption = f"{contrast} at each look, by the number of {course.noun}s that were in."
        if any(row.ends is None for row in rows):
            caption += " A dot alone had no interval, or one too wide to draw."
        drawing = forest(contrast, rows, analysed.reference(judged[contrast], contrast))
        yield Figure(f"{contrast} by look", drawing, caption, "\n".join(lines))
