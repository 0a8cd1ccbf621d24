"""Each guard of the ledger's state machine has a case here, which fails if the guard is removed."""

import ast
import copy
import inspect
import sys
import types

import pytest

from antehoc.plan.reading import parse_plan
from antehoc.record import events, history
from antehoc.record.snapshot import Snapshot
from antehoc.record.turns import Turns

PLAN = b"""
[sealed]
test = "test.age"
[budget]
wall = "1h"
shrink = [{ skip = "extra" }]
[[stage]]
name = "train"
run = "train {seed}"
matrix = { seed = [1, 2] }
[[stage]]
name = "gate"
gate = { curves = "train" }
[[stage]]
name = "extra"
run = "extra"
[[stage]]
name = "score"
run = "score"
opens = ["test"]
[results]
from = "score"
"""
SNAPSHOT = Snapshot.of(parse_plan(PLAN, "plan.toml"), {})
SEQUENTIAL = Snapshot.of(
    parse_plan(
        b"""
        [[stage]]
        name = "train"
        run = "train {seed}"
        matrix = { seed = [1, 2, 3, 4] }
        sequential = { over = "seed" }
        [results]
        from = "train"
        unit = "seed"
        [contrast.gain]
        value = "mean(gain)"
        [verdict.main]
        preset = "equivalence"
        on = "gain"
        better = "higher"
        """,
        "plan.toml",
    ),
    {},
)
TUNING = Snapshot.of(
    parse_plan(
        b"""
        [[stage]]
        name = "train"
        run = "train {seed}"
        matrix = { seed = [1, 2] }
        on_failure = { retries = 1, then = "missing" }
        [[stage]]
        name = "score"
        run = "score {in}"
        each = "train"
        [[stage]]
        name = "best"
        select = { from = "score", metric = "loss", better = "lower", average_over = [] }
        """,
        "plan.toml",
    ),
    {},
)
ONE, TWO = "train/seed=1", "train/seed=2"


def frozen(version=1, **members):
    usual = {"format": 2, "antehoc": "0", "digest": SNAPSHOT.digest, "by": "owner"}
    return events.Frozen(version=version, **usual | members)


def started(cell, attempt=1):
    return events.Started(cell=cell, attempt=attempt)


def finished(cell, result="complete", attempt=1, spent=1):
    return events.Finished(cell=cell, attempt=attempt, result=result, spent=spent)


def failed(cell, attempt=1, gave_up=False):
    ended = events.Finished(cell=cell, attempt=attempt, result="failed", gave_up=gave_up, spent=1)
    return [started(cell, attempt), ended]


def selected(scores, chosen):
    by_cell = {f"score/seed={seed}": score for seed, score in scores.items()}
    return events.Selected(cell="best", scores=by_cell, chosen=f"score/seed={chosen}" if chosen else "")


def ran(*cells):
    return [event for cell in cells for event in (started(cell), finished(cell))]


def skipped(stage):
    return events.Skipped(stage=stage, reason="")


def shrunk(step):
    return events.Shrunk(step=step, forecast=2, left=1)


def collected(table="results"):
    return events.Collected(table=table, rows=1)


def looked(look, stopped=""):
    return events.Looked(look=look, planned=(3, 4), contrasts={}, verdicts={}, stopped=stopped)


DECIDED, STOPPED = events.Concluded(state="decided"), events.Concluded(state="stopped")
FROZEN = [frozen()]
RUNNING = [*FROZEN, started(ONE)]
TRAINED = [*FROZEN, *ran(ONE, TWO)]
GATED = [*TRAINED, *ran("gate")]
READY = [*GATED, skipped("extra")]
SCORED = [*READY, events.Opened(seal="test", stage="score"), *ran("score")]
LOOKING = [frozen(digest=SEQUENTIAL.digest)]
*FIRST_SEEDS, LAST_SEED = (f"train/seed={seed}" for seed in Turns(SEQUENTIAL.plan).order)
THREE_SEEDS = [*LOOKING, *ran(*FIRST_SEEDS)]
TO_TUNE = [frozen(digest=TUNING.digest)]
TUNED = [*TO_TUNE, *ran(ONE, TWO, "score/seed=1", "score/seed=2")]
ONE_MISSING = [*TO_TUNE, *failed(ONE), *failed(ONE, 2, gave_up=True), *ran(TWO)]

# In each case the last event alone is out of order.
CASES = [
    ("nothing was frozen yet", [events.Timestamped()]),
    ("it replaces a file", [frozen(files={"a": "1"}), events.Timestamped(files={"a": "2"})]),
    ("the study had ended", [*FROZEN, STOPPED, started(ONE)]),
    ("had not started", [*FROZEN, events.Submitted(cell=ONE, job="7")]),
    ("it is not the next step", [*FROZEN, shrunk(0)]),
    ("it is not the next step", [*FROZEN, shrunk(1), shrunk(2)]),
    ("it is not the next version", [*FROZEN, frozen(3)]),
    ("its digest is not that of the frozen plan", [frozen(digest="0")]),
    ("cells were running", [*RUNNING, frozen(2)]),
    ("it goes back to an older format", [*FROZEN, frozen(2, format=1)]),
    ("the plan has no cell", [*FROZEN, started("train/seed=3")]),
    ("it had run already", [*TRAINED, started(ONE, 2)]),
    ("it had run already", [*RUNNING, started(ONE, 2)]),
    ("it is not the next attempt", [*FROZEN, started(ONE, 2)]),
    ("may not open", [*FROZEN, events.Opened(seal="test", stage="train")]),
    ("an earlier stage was open", [*TRAINED, events.Opened(seal="test", stage="score")]),
    ("it had not started", [*RUNNING, finished(ONE, "failed"), finished(ONE)]),
    ("it had not started", [*RUNNING, finished(ONE, attempt=2)]),
    ("the budget's clock runs backwards", [*FROZEN, *ran(ONE), started(TWO), finished(TWO, spent=0)]),
    ("a gate cannot be skipped", [*TRAINED, skipped("gate")]),
    ("an earlier stage was open", [*TRAINED, skipped("extra")]),
    ("no such table was due", [*SCORED, collected("other")]),
    ("no such table was due", [*SCORED, collected(), collected()]),
    ("its stage was not complete", [*READY, collected()]),
    ("cells were running", [*RUNNING, STOPPED]),
    ("a stage was not complete", [*READY, DECIDED]),
    ("a stage was not complete", [*READY, started("score"), finished("score", "stopped"), DECIDED]),
    ("the stage had begun", [*GATED, *ran("extra"), skipped("extra")]),
    ("a table was missing", [*SCORED, DECIDED]),
    ("was not due", [*FROZEN, skipped("other")]),
    ("was not due", [*READY, started("extra")]),
    ("the study had been stopped", [*RUNNING, finished(ONE, "stopped"), started(TWO)]),
    ("an earlier stage was open", [*FROZEN, *ran(ONE), started("gate")]),
    ("the plan has no sequential stage", [*TRAINED, looked(1)]),
    ("its cells were not complete", [*LOOKING, *ran(*FIRST_SEEDS[1:]), looked(1)]),
    ("no look had called for it", [*THREE_SEEDS, started(LAST_SEED)]),
    ("no look had called for it", [*THREE_SEEDS, looked(1, "decided"), started(LAST_SEED)]),
    ("it is not the next look", [*THREE_SEEDS, looked(2, "exhausted")]),
    ("it is not the next look", [*THREE_SEEDS, looked(1, "futile"), looked(1, "decided")]),
    ("the last look must stop", [*THREE_SEEDS, looked(1), *ran(LAST_SEED), looked(2)]),
    ("its stage was not complete", [*THREE_SEEDS, collected()]),
    ("it gives up, though", [*TO_TUNE, *failed(ONE, gave_up=True)]),
    ("it gives up, though", [*FROZEN, *failed(ONE, gave_up=True)]),
    ("it does not give up", [*TO_TUNE, *failed(ONE), *failed(ONE, 2)]),
    ("it had run already", [*ONE_MISSING, started(ONE, 3)]),
    ("is missing", [*ONE_MISSING, started("score/seed=1")]),
    ("an earlier stage was open", [*TO_TUNE, *failed(ONE), *ran(TWO), started("score/seed=2")]),
    ("a failed cell had retries left", [*TO_TUNE, *failed(ONE), STOPPED]),
    ("a selection runs no process", [*TUNED, started("best")]),
    ("the plan has no selection", [*TRAINED, selected({}, None)]),
    ("an earlier stage was open", [*TO_TUNE, *ran(ONE, TWO), selected({1: 1, 2: 2}, 1)]),
    ("its scores are not its trials'", [*TUNED, selected({2: 2}, 2)]),
    ("its scores are not its trials'", [*ONE_MISSING, *ran("score/seed=2"), selected({1: 1, 2: 2}, 1)]),
    ("its scores give another choice", [*TUNED, selected({1: 1, 2: 2}, 2)]),
    ("its scores give another choice", [*TUNED, selected({1: 1, 2: 1}, 2)]),
    ("its scores give another choice", [*TUNED, selected({1: None, 2: 1}, None)]),
    ("it had run already", [*TUNED, selected({1: 1, 2: 2}, 1), selected({1: 2, 2: 1}, 2)]),
    ("a choice cannot be kept", [*TUNED, frozen(2, digest=TUNING.digest, kept=("best",))]),
]


def refusal(module, ledger):
    """What this state machine says to the last event."""
    plans = {each.digest: each for each in (SEQUENTIAL, TUNING)}
    machine, snapshot = module.History(), plans.get(getattr(ledger[0], "digest", ""), SNAPSHOT)
    for event in ledger[:-1]:
        machine.apply(event, snapshot)
    try:
        machine.apply(ledger[-1], snapshot)
    except module.OrderError as error:
        return str(error)
    return ""


def test_whole_study_is_in_order():
    assert not refusal(history, [*SCORED, collected(), DECIDED, events.Timestamped(), frozen(2)])


@pytest.mark.parametrize(("message", "ledger"), CASES)
def test_event_out_of_order_is_refused(message, ledger):
    assert message in refusal(history, ledger)


def weakenings(condition):
    """A guard's condition removed, and with each of its parts removed."""
    yield ast.Constant(True)
    match condition:
        case ast.BoolOp(ast.And(), parts):
            for part in parts:
                yield ast.BoolOp(ast.And(), [ast.Constant(True) if each is part else each for each in parts])
        case ast.Compare(left, [first, second], [middle, right]):
            yield ast.Compare(left, [first], [middle])
            yield ast.Compare(middle, [second], [right])


def guards(tree):
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return [call for call in calls if getattr(call.func, "id", "") == "_require"]


TREE = ast.parse(inspect.getsource(history))
MUTANTS = [
    pytest.param(number, weaker, id=f"line {guard.lineno}: {ast.unparse(weaker)}")
    for number, guard in enumerate(guards(TREE))
    for weaker in weakenings(guard.args[0])
]


@pytest.mark.parametrize(("number", "weaker"), MUTANTS)
def test_removing_a_guard_fails_a_case(number, weaker, monkeypatch):
    tree, mutant = copy.deepcopy(TREE), types.ModuleType("mutant")
    guards(tree)[number].args[0] = weaker
    monkeypatch.setitem(sys.modules, "mutant", mutant)
    exec(compile(ast.fix_missing_locations(tree), "mutant", "exec"), vars(mutant))

    def fails(message, ledger):
        try:
            return message not in refusal(mutant, ledger)
        except (KeyError, IndexError, StopIteration):
            return True

    assert any(fails(*case) for case in CASES), "no case needs this guard; add one to CASES"


def test_every_refusal_is_a_guard():
    assert len(guards(TREE)) > 20
    assert sum(isinstance(node, ast.Raise) for node in ast.walk(TREE)) == 1
