"""Each fault in rows is met alike by `compare`, `estimate`, a plan's `files` and a stage."""

import json
import re
from dataclasses import dataclass, field
from statistics import fmean

import pytest

import antehoc
from antehoc import AntehocError, InputError

ITEMS = range(12)
OLD = [0, 1, 0, 0, 1, 0, 1, 0, 0, 1, 0, 0]
NEW = [1, 1, 0, 1, 1, 1, 1, 0, 1, 1, 0, 1]
GAIN = fmean(NEW) - fmean(OLD)


def table(scores, *closing, **columns):
    rows = [
        [f"q{item}", score, *(each[item] for each in columns.values())] for item, score in enumerate(scores)
    ]
    lines = [["id", "score", *columns], *rows, *closing]
    return "results.csv", "\n".join(",".join(map(str, line)) for line in lines)


def log(*epochs, status="success", planned=12, cluster=None, reducer=None, choices=("a", "b")):
    """As much of an Inspect log as says what it declares."""
    metrics = [{"name": "inspect_ai/accuracy", "options": {}}]
    metrics += [{"name": "inspect_ai/stderr", "options": {"cluster": cluster}}] if cluster else []
    samples = [
        {
            "id": item,
            "epoch": epoch,
            "input": f"question {item}",
            "choices": choices,
            "target": "A",
            "metadata": {"passage": item // 3},
            "scores": {"score": {"value": score}},
        }
        for epoch, scores in enumerate(epochs, 1)
        for item, score in enumerate(scores)
    ]
    header = {
        "task": "quiz",
        "model": "mockllm/model",
        "dataset": {"samples": planned, "sample_ids": list(range(planned))},
        "config": {"epochs": len(epochs), "epochs_reducer": [reducer or "mean"]},
        "scorers": [{"name": "score", "metrics": metrics}],
    }
    document = {"version": 2, "status": status, "eval": header, "samples": samples}
    if reducer == "max":
        best = [{"sample_id": item, "value": max(own)} for item, own in enumerate(zip(*epochs, strict=True))]
        document["reductions"] = [{"scorer": "score", "reducer": reducer, "samples": best}]
    return "2026-01-01T10-00-00_quiz_x.json", json.dumps(document)


@dataclass
class Fault:
    old: tuple[str, str]
    new: tuple[str, str]
    refusal: str | None = None
    settings: dict = field(default_factory=dict)
    """What settles the refusal, as keys of `[results]`."""
    value: float = GAIN
    n: int = 12
    design: dict = field(default_factory=dict)
    commands_obey: bool = False
    """The files say what settles it, so only a plan has to be told."""


def shifted(scores, by=0, times=1):
    return [by + times * score for score in scores]


FAULTS = {
    "a row of totals": Fault(table(OLD, ["all", fmean(OLD)]), table(NEW, ["all", fmean(NEW)])),
    "a weighted total": Fault(
        table(OLD, ["all", 0.9]), table(NEW, ["all", 0.1]), "look like totals", {"totals": ["all"]}
    ),
    "an item called all": Fault(
        table(OLD, ["all", 1]), table(NEW, ["all", 1]), "look like totals", {"totals": []}, GAIN * 12 / 13, 13
    ),
    "an item called sum": Fault(
        table(OLD, ["sum", 1]), table(NEW, ["sum", 1]), "look like totals", {"totals": []}, GAIN * 12 / 13, 13
    ),
    "a code": Fault(
        table([*shifted(OLD, 6), -1]),
        table([*shifted(NEW, 6), 7]),
        "is -1 in 1 of 26 rows",
        {"missing_codes": [-1], "missing": "drop"},
    ),
    "a true minus one": Fault(
        table(shifted(OLD, -1, 2.5)), table(shifted(NEW, -1, 2.5)), "is -1 in", {"scale": [-1, 2]}, GAIN * 2.5
    ),
    "shares and percentages": Fault(
        table([0.8, 0.9] * 6), table([60, 64] * 6), "from 0 to 1 and", {"scale": [0, 100]}, 62 - 0.85
    ),
    "other questions": Fault(
        table(OLD, question=[f"is {item} odd?" for item in ITEMS]),
        table(NEW, question=[f"is {11 - item} odd?" for item in ITEMS]),
        "a different question",
        {"trust_ids": True},
    ),
    "another split": Fault(
        table(OLD, split=["dev"] * 12), table(NEW, split=["test"] * 12), "share no split", {"trust_ids": True}
    ),
    "shuffled choices": Fault(
        log(OLD), log(NEW, choices=("b", "a")), "a different question", {"trust_ids": True}
    ),
    "logs that ended in error": Fault(
        log(OLD, status="error"), log(NEW, status="error"), 'status "error"', {"ignore_declared": ["status"]}
    ),
    "fewer samples than planned": Fault(
        log(OLD, planned=30), log(NEW, planned=30), "12 of 30 planned", {"ignore_declared": ["status"]}
    ),
    "clusters": Fault(
        log(OLD, cluster="passage"),
        log(NEW, cluster="passage"),
        'clustered by "metadata.passage"',
        {"cluster": "metadata.passage"},
        commands_obey=True,
    ),
    "a reducer": Fault(
        log(OLD, [0] * 12, reducer="max"), log([0] * 12, NEW, reducer="max"), design={"average_over": "epoch"}
    ),
    "two reducers": Fault(
        log(OLD, OLD),
        log([0] * 12, NEW, reducer="max"),
        "more than one reducer",
        {"ignore_declared": ["reducer"]},
        design={"average_over": "epoch"},
    ),
}


def by_compare(folder, keys):
    common = keys.pop("missing", None) == "drop"
    found = antehoc.compare(folder / "old", folder / "new", metric="score", unit="id", common=common, **keys)
    return found.contrasts[0].estimate


def by_estimate(folder, keys):
    data = {arm: folder / arm for arm in ("old", "new")}
    return antehoc.estimate(data, "mean(new.score) - mean(old.score)", unit="id", **keys)


def by_files(folder, keys):
    return by_plan(folder, "", {"files": "{arm}/*"} | keys)


def by_stage(folder, keys):
    stage = '[[stage]]\nname = "score"\nrun = "cp -R {arm}/. {out}"\nmatrix = { arm = ["old", "new"] }\n'
    return by_plan(folder, stage, {"from": "score"} | keys)


def by_plan(folder, stage, keys):
    settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    (folder / "plan.toml").write_text(
        f'title = "Gain"\n{stage}[results]\narm = "arm"\nunit = "id"\n{settings}'
        '[contrast.gain]\nvalue = "mean(new.score) - mean(old.score)"\n'
    )
    study = antehoc.Study(folder)
    if study.status().state == "draft":
        study.freeze(by="The lab")
    else:
        study.amend(reason="Settle the refusal.", by="The lab")
    estimate = study.run(quiet=True).contrasts["gain"]
    assert study.audit().problems == ()
    return estimate


@pytest.mark.parametrize("way", [by_compare, by_estimate, by_files, by_stage])
@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_mended_or_refused_with_what_settles_it(tmp_path, name, way):
    fault = FAULTS[name]
    for arm, (file, text) in {"old": fault.old, "new": fault.new}.items():
        (tmp_path / arm).mkdir()
        (tmp_path / arm / file).write_text(text)
    is_command = way in (by_compare, by_estimate)
    keys = dict(fault.design)
    if fault.refusal and not (fault.commands_obey and is_command):
        with pytest.raises(AntehocError, match=re.escape(fault.refusal)) as refusal:
            way(tmp_path, dict(keys))
        key = next(iter(fault.settings))
        assert (f"--{key.replace('_', '-')}" if way is by_compare else f"{key} = ") in str(refusal.value)
        keys |= fault.settings
    found = way(tmp_path, keys)
    assert (found.value, found.n) == (pytest.approx(fault.value), fault.n)
    if name == "clusters":
        rows = {"new": NEW, "old": OLD, "id": list(ITEMS), "passage": [item // 3 for item in ITEMS]}
        alike = antehoc.estimate(rows, "mean(new) - mean(old)", unit="id", cluster="passage")
        assert (found.low, found.high) == pytest.approx((alike.low, alike.high))


def test_a_pilot_is_prepared_too(tmp_path):
    rows = [
        f"{arm},{item},{score}"
        for arm, scores in (("old", OLD), ("new", shifted(NEW, 0, 100)))
        for item, score in enumerate(scores)
    ]
    (tmp_path / "pilot.csv").write_text("\n".join(["arm,id,score", *rows]))
    (tmp_path / "plan.toml").write_text(
        'title = "Gain"\n[results]\nfiles = "{arm}/*"\narm = "arm"\nunit = "id"\n'
        '[contrast.gain]\nvalue = "mean(new.score) - mean(old.score)"\n'
        '[verdict.primary]\npreset = "difference"\non = "gain"\n[rehearsal]\npilot = "pilot.csv"\n'
    )
    with pytest.raises(InputError, match=r"rehearsal\.pilot: .* from 0 to 1 and"):
        antehoc.Study(tmp_path).check()
