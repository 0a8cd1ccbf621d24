from antehoc.record import events
from antehoc.record.history import History
from antehoc.report.document.blocks import Document
from antehoc.report.document.html import to_html
from antehoc.report.document.sections.timeline import timeline

FROZEN = {"format": 1, "antehoc": "0.1.0", "digest": "ab" * 32, "by": "the authors"}


def finished(seed, result="complete", reason=""):
    return events.Finished(cell=f"score/seed={seed}", attempt=1, result=result, reason=reason, spent=0)


def lines(parse, ledger):
    history = History()
    history.events = [
        event.model_copy(update={"time": f"2026-05-01T{at // 3600:02}:{at // 60 % 60:02}:{at % 60:02}Z"})
        for at, event in enumerate(ledger)
    ]
    return parse(to_html(Document.of("", "", timeline(history), {}))).rows[1:]


def test_repeats_share_a_line_but_never_across_a_failure_or_an_amendment(parse):
    opened = events.Opened(seal="test", stage="score")
    amended = events.Frozen(version=2, reason="Mend a crash", seen="seals", kept=("train",), **FROZEN)
    ledger = [
        events.Frozen(version=1, **FROZEN),
        *(opened, finished(1), opened, finished(2), finished(3, "failed", "out of memory")),
        *(amended, opened, finished(3)),
        events.Shrunk(step=1, forecast=90, left=60),
        events.Skipped(stage="extra", reason="to fit the budget"),
        events.Concluded(state="decided"),
    ]
    assert lines(parse, ledger) == [
        "00:00:00 2026-05-01 Frozen by the authors, digest abababababab",
        '00:00:01 Seal opened twice: "test", by score',
        "00:00:04 score: 2 cells finished",
        "00:00:05 score/seed=3, attempt 1, failed out of memory",
        "00:00:06 Amended post hoc by the authors, digest abababababab Reason: Mend a crash "
        "Seen by then: sealed data Kept on the approver's word: train",
        '00:00:07 Seal opened once: "test", by score',
        "00:00:08 score: 1 cell finished",
        "00:00:09 Shrunk to fit the budget, step 1 90.0 s were forecast and 60.0 s left",
        "00:00:10 extra was skipped, to fit the budget",
        "00:00:11 Decided",
    ]


def test_thousands_of_failures_are_counted_and_not_all_listed(parse):
    shown = lines(parse, [finished(seed, "failed") for seed in range(3000)])
    assert len(shown) == 101
    assert shown[-1].endswith("score: 2,900 more attempts, each of which failed")
