"""The stages on a tiny model, called in this process in the order of the quick template."""

import json
import tomllib
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import pytest

from antehoc import Context, InputError
from antehoc.studies.dual_edit import stages
from antehoc.studies.dual_edit.answers import grade
from antehoc.studies.dual_edit.stages.settings import Settings
from antehoc.studies.language.generation import Completion
from antehoc.studies.language.problems import Problem

QUICK = Path(str(files("antehoc"))) / "templates" / "dual-edit-quick"
PLAN = tomllib.loads((QUICK / "plan.toml").read_text(encoding="utf-8"))


@dataclass
class Run:
    folder: Path
    params: dict
    facts: dict = field(default_factory=dict)
    rows: dict = field(default_factory=dict)
    forecasts: dict = field(default_factory=dict)

    def stage(self, name, function=None, cell=None, **params):
        out, vault = self.folder / name, self.folder / "vault"
        out.mkdir(exist_ok=True)
        vault.mkdir(exist_ok=True)
        known = {"facts": self.facts, "cells": {done: [({}, str(self.folder / done))] for done in self.rows}}
        known |= {access: {"evaluation": str(vault)} for access in ("opened", "sealing")}
        (self.folder / "stage.json").write_text(json.dumps(known))
        context = Context(self.params | params, cell or {}, out, None, self.folder / "stage.json")
        self.rows[name] = list(getattr(stages, function or name)(context) or ())
        assert not self.facts.keys() & context._report["facts"].keys()
        self.facts |= context._report["facts"]
        self.forecasts |= context._report["forecasts"]
        return self.rows[name]

    def branch(self, folder):
        """A copy that goes on from here."""
        for done in (*self.rows, "vault"):
            (folder / done).symlink_to(self.folder / done)
        return Run(folder, self.params, dict(self.facts), dict(self.rows))


@pytest.fixture(scope="module")
def prepared(tmp_path_factory, tiny_checkpoint):
    params = PLAN["params"] | {
        "model": str(tiny_checkpoint("llama")),
        "device": "cpu",
        "estimation_problems": 4,
        "sets": {"estimation": 5, "matching": 2, "generation": 2, "contrast": 2, "evaluation": 3},
        "cases": {"prefix": 8, "targets": 4, "repeats": 2},
        "recipe": {"columns": 6},
        "generation": {
            "samples": 2,
            "expected_tokens": 3,
            "decoding": {"max_new_tokens": 3, "temperature": 1},
        },
    }
    params |= {name: {"name": name, "file": str(QUICK / f"{name}.jsonl")} for name in ("train", "held_out")}
    run = Run(tmp_path_factory.mktemp("prepared"), params)
    for name in ("sets", "derive", "decompose", "preflight", "pilot", "loops"):
        run.stage(name)
    return run


@pytest.fixture(scope="module")
def finished(prepared, tmp_path_factory):
    run = prepared.branch(tmp_path_factory.mktemp("finished"))
    for name in ("estimate", "match"):
        run.stage(name)
    run.stage("match_local", "match", point="P_L")
    for name in ("sensitivity", "cross_fit", "evaluate"):
        run.stage(name)
    return run


def test_preparing_recovers_the_derived_edit_and_forecasts_every_later_stage(prepared):
    assert [(row["columns"], round(row["gain_q50"], 1)) for row in prepared.rows["decompose"]] == [(6, 6)] * 2
    assert prepared.facts["preflight_passed"]
    working = [stage["name"] for stage in PLAN["stage"]]
    assert list(prepared.forecasts) == working[working.index("pilot") + 1 :]
    assert prepared.forecasts["estimate"]["per"]["estimation_problems"] > 0


def test_the_evaluation_set_is_written_only_under_its_seal(prepared):
    assert [path.name for path in (prepared.folder / "vault").iterdir()] == ["evaluation.json"]
    assert not (prepared.folder / "sets" / "evaluation.json").exists()


def test_matched_gains_give_the_effect_of_a(finished):
    for stage, point in (("match", "P"), ("match_local", "P_L")):
        matched = [
            row
            for row in finished.rows[stage]
            if row["gain"] == finished.facts[f"gain_{row['arm']}_at_{point}"]
        ]
        assert [row["arm"] for row in matched] == ["B", "C", "C_alloc"]
        for row in matched:
            assert row["effect"] == pytest.approx(finished.facts[f"effect_A_at_{point}"], rel=0.01)


def test_the_saved_edit_scores_as_arm_a_does(finished):
    a, d = (
        [row["kl"] for row in finished.rows["evaluate"] if (row["point"], row["arm"]) == ("P", arm)]
        for arm in "AD"
    )
    assert a == pytest.approx(d, rel=0.05)
    assert len(a) == 3


def test_the_stages_report_all_that_the_plan_reads(finished, tmp_path):
    import polars as pl

    from antehoc.plan.reading import read_plan
    from antehoc.verdict.decision import decide

    run, plan = finished.branch(tmp_path), read_plan(QUICK / "plan.toml")
    answers = [
        row | {"arm": arm} for arm in ("base", "A", "C") for row in run.stage("generate", cell={"arm": arm})
    ]
    assert len(answers) == 3 * 2 * 2
    scores = pl.DataFrame(run.rows["evaluate"])
    outcome = decide(plan, {"P": scores, "P_L": scores, "answers": pl.DataFrame(answers)}, run.facts)
    assert [name for name, contrast in outcome.contrasts.items() if contrast.value is None] == []
    assert plan.needs(*plan.verdict, *(stage.when for stage in plan.stages if stage.when)).facts <= set(
        run.facts
    )
    assert run.facts["cross_fit_converged"]


def test_without_convergence_there_is_no_c_and_the_rest_goes_on(prepared, tmp_path):
    run = prepared.branch(tmp_path)
    solver = run.stage("estimate", estimator={"solver": "cg", "iterations": 1, "probes": 2})
    assert [row["converged"] for row in solver] == [False] * 4
    assert (run.facts["C_exists"], run.facts["gamma"]) == (False, None)
    run.stage("match")
    assert {row["arm"] for row in run.stage("evaluate")} == {"A", "B", "D"}
    run.stage("cross_fit", estimator={"iterations": 1})
    assert not run.facts["cross_fit_converged"]


def test_an_unmatched_arm_is_left_out_of_the_evaluation(prepared, tmp_path):
    run = prepared.branch(tmp_path)
    run.stage("estimate")
    run.facts["effect_A_at_P"] = -1e9
    run.stage("match")
    assert (run.facts["matched_C_at_P"], run.facts["gain_C_at_P"]) == (False, None)
    assert {row["arm"] for row in run.stage("evaluate")} == {"A", "D"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"search": {"point": 8}}, "params.search.point"),
        ({"estimator": {"gammas": [0.1, 0]}}, "gammas must be above zero"),
        ({"estimator": {"solver": "lu"}}, "params.estimator.solver"),
        ({"estimation_problems": 9}, "exceeds sets.estimation"),
        ({"gains": {"P_L": 1}}, 'the point "P"'),
        ({"point": "Q"}, 'the point "Q"'),
    ],
)
def test_a_bad_parameter_is_named(change, message):
    with pytest.raises(InputError, match=message):
        Settings.read(PLAN["params"] | change)


@pytest.mark.parametrize(
    ("blanks", "finished", "expected"), [(64, False, True), (63, False, False), (64, True, False)]
)
def test_whitespace_truncation_needs_the_limit_and_a_blank_tail(tiny_model, blanks, finished, expected):
    model = tiny_model("llama")
    completion = Completion(model.encode(r"\boxed{2}") + model.encode("\n") * blanks, finished)
    answer = grade(model, completion, Problem("1 + 1?", gold="2"), blank_tail=64)
    assert (answer.correct, answer.truncated, answer.whitespace_truncated) == (True, not finished, expected)


@pytest.mark.parametrize(("finished", "expected"), [(False, True), (True, False)])
def test_an_answer_loops_if_it_hits_the_limit_while_repeating(tiny_model, finished, expected):
    model, problem = tiny_model("llama"), Problem("1 + 1?", gold="2")
    assert grade(model, Completion((5, 6, 7) * 20, finished), problem, blank_tail=64).looped == expected
    assert not grade(model, Completion(tuple(range(60)), finished), problem, blank_tail=64).looped
