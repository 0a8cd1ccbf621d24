"""docs/format.md names all that a record holds, and is enough to verify one."""

import ast
import dataclasses
import json
import re
import runpy
import sys
import typing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

import antehoc
from antehoc.plan.stage import Cell
from antehoc.record import canonical, events
from antehoc.record.hashing import hash_bytes
from antehoc.record.ledger import read_lines, write_line
from antehoc.verdict.outcome import Outcome

PAGE = (Path(__file__).parents[2] / "docs/format.md").read_text()
SCRIPT = Path(__file__).with_name("verifier.py")
VERIFIER = runpy.run_path(str(SCRIPT))
EVENTS = [kind for kind in vars(events).values() if "event" in getattr(kind, "model_fields", ())]


def section(heading):
    found = re.search(rf"^#+ {re.escape(heading)}\n(.*?)^#", PAGE, re.M | re.S)
    assert found, f"docs/format.md has no section {heading}"
    return found[1]


def defaults(heading):
    rows = re.findall(r"^\| `(\w+)` \| (?:`(.*?)` )?\|", section(heading), re.M)
    return {name: json.loads(default) if default else "required" for name, default in rows}


def members_below(kind):
    """The names of a class's members, and of theirs."""
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        hints = {name: field.annotation for name, field in kind.model_fields.items()}
    else:
        hints = typing.get_type_hints(kind) if dataclasses.is_dataclass(kind) else {}
    return set(hints).union(*map(members_below, [*hints.values(), *typing.get_args(kind)]))


@pytest.mark.parametrize("kind", EVENTS)
def test_each_event_has_its_members_and_their_defaults(kind):
    def default(field):
        if field.is_required():
            return "required"
        return {} if isinstance(field.default, BaseModel) else json.loads(json.dumps(field.default))

    name = kind.model_fields["event"].default
    written = {member: default(field) for member, field in kind.model_fields.items()} | {"event": "required"}
    assert defaults("Events") | defaults(f"`{name}`") == written
    assert {
        each for each in members_below(kind) - set(written) if f"`{each}`" not in section(f"`{name}`")
    } == set()
    assert kind in typing.get_args(typing.get_args(events.Event)[0])
    assert f"`{name}`" in section("Rules")
    assert name in ("timestamped", "repaired", "lost") or hasattr(VERIFIER["Order"], name)


def test_outcome_has_its_members():
    assert {each for each in members_below(Outcome) if f"`{each}`" not in section("outcome.json")} == set()


def test_verifier_knows_nothing_of_antehoc():
    nodes = list(ast.walk(ast.parse(SCRIPT.read_text())))
    imported = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    imported |= {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert imported - sys.stdlib_module_names == {"numpy", "scipy"}


def test_vector_of_the_chain():
    vector = re.search(r"```jsonl\n(.*?)```", PAGE, re.S)[1].encode()
    assert len(list(VERIFIER["chain"](vector))) == 2
    (first, head), (second, _) = read_lines(vector)
    assert write_line(first, "", 2)[0] + write_line(second, head, 2)[0] == vector


def test_vectors_of_a_cells_name():
    vectors = re.findall(r"`(\{.*?\})` is `(train/.*?)`", section("Cells"))
    assert len(vectors) == 2
    for values, name in vectors:
        assert (
            Cell("train", json.loads(values)).name
            == VERIFIER["cell_name"]("train", json.loads(values))
            == name
        )


VECTORS = re.findall(r"^\| `(calibrated|percentile)` \| (.*) \|$", PAGE, re.M)


def ours(a, b, method):
    found = antehoc.estimate({"a": a, "b": b}, "mean(b) - mean(a)", interval=method)
    return found.value, found.low, found.high


@pytest.mark.parametrize(("method", "row"), VECTORS)
def test_vectors_of_a_difference_of_means(method, row):
    def scores(text):
        runs = (word.rpartition("×") for word in text.split())
        return [float(score) for count, _, score in runs for _ in range(int(count or 1))]

    a, b, *expected = row.split(" | ")
    for compute in (ours, VERIFIER["difference"]):
        assert compute(scores(a), scores(b), method) == pytest.approx(list(map(float, expected)), abs=1e-11)


@given(st.sampled_from([(0, 1), (0, 100), (0.5, 2, 3), (1.5, 2, 7, 7.25, 40)]), st.data())
def test_verifier_agrees_on_any_scores(levels, data):
    pairs = data.draw(st.lists(st.tuples(*[st.sampled_from(levels)] * 2), min_size=2, max_size=30))
    a, b = ([float(pair[side]) for pair in pairs] for side in (0, 1))
    assert VERIFIER["difference"](a, b, "calibrated") == pytest.approx(ours(a, b, "calibrated"), abs=1e-7)


@given(
    st.dictionaries(
        st.text(st.characters(codec="utf-8", min_codepoint=1)),
        st.floats(allow_nan=False, allow_infinity=False),
    )
)
def test_verifier_spells_json_alike(value):
    assert VERIFIER["canonical"](value).encode() == canonical.dumps(value)


STAGES = """
family = "simultaneous"
[[stage]]
name = "first"
run = "cp facts.json {out}"
matrix = { Rate = [1.0, 1e-7] }
uses = ["facts.json"]
[[stage]]
name = "extra"
run = "true"
each = "first"
when = "size > 5"
"""
ANOTHER = """
[contrast.drawn]
value = "mean(a.score) - mean(b.score)"
interval = "percentile"
[verdict.other]
rules = [{ when = "drawn.high < 0", label = "LOWER" }, { label = "NOT" }]
"""


@pytest.fixture(scope="module")
def amended(write_study, tmp_path_factory, edit):
    made = write_study(tmp_path_factory.mktemp("format"), STAGES, ANOTHER, {"facts.json": '{"size": 3}'})
    made.freeze()
    made.run()
    for file, old, new in (
        ("plan.toml", "> 5", "> 1"),
        ("plan.toml", "> 1", "> 9"),
        ("score.py", "0.5", "0.6"),
    ):
        edit(made.folder / file, old, new)
        made.amend("A change")
        made.run()
    return made


def test_verifier_accepts_a_record(amended):
    assert VERIFIER["verify"](amended.folder) == ["drawn", "gain"]


def test_verifier_and_audit_agree_on_which_events_can_be_left_out(amended):
    path = amended.paths.record / "ledger.jsonl"
    whole = path.read_bytes()
    found = [event for event, _ in read_lines(whole)]
    verdicts = []
    for left_out in range(len(found)):
        lines, head = [], ""
        for event in found[:left_out] + found[left_out + 1 :]:
            line, head = write_line(event, head, 2)
            lines.append(line)
        path.write_bytes(b"".join(lines))
        verdicts.append(
            [is_accepted(check) for check in (amended.record, lambda: VERIFIER["verify"](amended.folder))]
        )
    path.write_bytes(whole)
    assert all(one == other for one, other in verdicts)
    assert verdicts.count([False, False]) > len(found) / 2


def is_accepted(check):
    try:
        check()
    except (SystemExit, antehoc.RefusedError):
        return False
    return True


def test_verifier_refuses_an_interval_that_was_moved(study):
    made = study()
    made.freeze()
    made.run()
    outcome, ledger = made.paths.record / "v1/outcome.json", made.paths.record / "ledger.jsonl"
    document = json.loads(outcome.read_text())
    document["outcome"]["contrasts"]["gain"]["low"] += 1e-6
    outcome.write_text(json.dumps(document))
    *_, (_, head), (last, _) = read_lines(ledger.read_bytes())
    last = last.model_copy(update={"files": {"v1/outcome.json": hash_bytes(outcome.read_bytes())}})
    ledger.write_bytes(
        b"".join(ledger.read_bytes().splitlines(keepends=True)[:-1]) + write_line(last, head, 2)[0]
    )
    with pytest.raises(SystemExit, match="the contrast gain"):
        VERIFIER["verify"](made.folder)
