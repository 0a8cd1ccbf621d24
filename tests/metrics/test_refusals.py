"""Bad input to a metric is named."""

import pytest

import antehoc
from antehoc import InputError
from antehoc.pairing.refusals import TooFewSamplesError


def table(**columns):
    return [
        {"id": at, **dict(zip(columns, row, strict=True))}
        for at, row in enumerate(zip(*columns.values(), strict=True))
    ]


LABELS = [0, 1, 0, 1]


@pytest.mark.parametrize(
    ("metric", "columns", "words"),
    [
        ("auc", {"score": [0.1, 0.2, 0.3, 0.4], "label": [1] * 4}, 'one class only, "1"'),
        ("mcc", {"pred": LABELS, "label": [0] * 4}, "one class only"),
        ("auc", {"score": [0.1, 0.2, 0.3, 0.4], "label": [0, 1, 2, 1]}, "must hold 0 and 1"),
        ("auc", {"score": ["0.1", "high", "0.3", "0.4"], "label": LABELS}, 'finite numbers, but has "high"'),
        ("brier", {"score": [10, 80, 30, 90], "label": LABELS}, "probabilities, from 0 to 1"),
        ("accuracy", {"pred": [0.1, 0.9, 0.2, 1.0], "label": LABELS}, "holds scores, such as 0.1"),
        ("macro_f1", {"pred": ["neg", "pos"] * 2, "label": LABELS}, "spell the classes alike"),
        *(
            (metric, {"pred": [odd, "dog", "cat", "dog"], "label": ["cat", "dog"] * 2}, 'has the class "cat"')
            for metric, odd in [("accuracy", "CAT"), ("macro_f1", "cat."), ("mcc", "\uff43at")]
        ),
        ("macro_f1", {"pred": LABELS, "gold": LABELS, "label": LABELS}, 'could be "gold", "label"'),
        ("macro_f1", {"guess": LABELS, "label": LABELS}, "name it with --prediction"),
        ("macro_fl", {"pred": LABELS, "label": LABELS}, 'did you mean "macro_f1"'),
        ("pass@k", {"passed": LABELS}, "a number from 1 up"),
        ("pass@0", {"passed": LABELS}, "a number from 1 up"),
        ("pass@2", {"passed": LABELS}, "k = 2 is above the number of samples, which is as low as 1"),
        ("pass@1", {"reward": [0, 0.5, 1, 1]}, "whether each sample passed"),
        ("pass@2", {"successes": [1, 6, 2, 0], "trials": [5] * 4}, "6 successes in 5 trials"),
        ("map", {"ranking": ["a b"] * 4, "relevant": ["a"] * 4}, "must hold a list of documents"),
    ],
)
def test_columns_that_the_metric_cannot_read(metric, columns, words):
    with pytest.raises(InputError, match=words):
        antehoc.compare(table(**columns), table(**columns), metric=metric)


@pytest.mark.parametrize(
    ("pred", "label"),
    [
        (["invalid", "dog"] * 4, ["cat", "dog"] * 4),
        ([*"BAbaBAba"], [*"bAbAbAab"]),
        ([*"ABCDefgh"], [*"abcdefgh"]),
    ],
    ids=["no class at all", "case tells classes apart", "open answers"],
)
def test_other_answers_are_wrong_as_written(pred, label):
    found = antehoc.compare(label, pred, metric="accuracy", reference=label)
    assert found.value == sum(map(str.__eq__, pred, label)) / 8 - 1


def test_references_that_differ_between_systems():
    old, new = table(pred=LABELS, label=LABELS), table(pred=LABELS, label=[0, 1, 1, 1])
    with pytest.raises(InputError, match=r'different references, in "label", for 1 unit, such as id "2"'):
        antehoc.compare(old, new, metric="macro_f1")
    assert antehoc.compare(old, new, metric="accuracy", trust_ids=True).value == -0.25


def test_a_missing_answer_is_not_filled_in_with_counts():
    rows = table(hyp=["a b", "c", "d e"], ref=["a b", "c d", "d"])
    with pytest.raises(InputError, match=r"lacks 1 unit.*--common"):
        antehoc.compare(rows, rows[:2], metric="wer", missing=0)


def test_units_with_too_few_samples_are_named_or_left_out():
    old, new = table(successes=[1, 2, 3], trials=[3] * 3), table(successes=[1, 2, 3], trials=[2, 3, 3])
    with pytest.raises(InputError, match=r'1 unit of "candidate".*--common'):
        antehoc.compare(old, new, metric="pass^3")
    with pytest.raises(TooFewSamplesError) as raised:
        antehoc.estimate({"a": old, "b": new}, "pass^3(b.successes, b.trials)", unit="id")
    assert raised.value.arms == {"b": 1}
    assert antehoc.compare(old, new, metric="pass^3", common=True).n == 2


def test_rows_at_other_temperatures_are_not_samples_of_one_unit():
    rows = [{"id": at, "temperature": t, "passed": at % 2} for at in range(4) for t in (0.2, 0.8)]
    with pytest.raises(InputError, match='differ in "temperature"'):
        antehoc.compare(rows, rows, metric="pass@2")


def test_a_test_of_each_averaged_trial_does_not_pass_for_pass_at_k():
    rows = [{"id": at, "run": trial, "reward": int(trial < at)} for at in range(4) for trial in range(3)]
    design = {"unit": "id", "average_over": "run"}
    with pytest.raises(InputError, match=r"write pass@K\(reward > 0\)"):
        antehoc.estimate(rows, "mean(reward > 0)", **design)
    assert antehoc.estimate(rows, "pass@3(reward > 0)", **design).value == 0.75
    assert antehoc.estimate(rows, "pass@1(reward > 0)", **design).value == pytest.approx(0.5)


def needs_two_classes(true, predicted):
    return 1 / (len(set(true)) - 1)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda true, predicted: true[99], "metric raised IndexError on the data"),
        (needs_two_classes, "needs_two_classes raised ZeroDivisionError on a resample"),
        (lambda true, predicted: true == predicted, "must return one number"),
    ],
)
def test_a_function_that_fails(function, words):
    with pytest.raises(InputError, match=words):
        antehoc.compare(LABELS, LABELS, metric=function, reference=LABELS)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"metric": "wer", "lower_is_better": False}, "lower wer is better"),
        ({"metric": "bleu", "margin": 100}, "between 0 and 100"),
        ({"metric": "wer", "reference": ["a"]}, "matched in order"),
        ({"metric": "wer", "reference": "absent.txt"}, 'no column or file "absent.txt"'),
        ({}, "say what to compute"),
    ],
)
def test_options_that_contradict_the_metric(options, words):
    with pytest.raises(InputError, match=words):
        antehoc.compare(["a b", "c"], ["a", "c"], **{"reference": ["a b", "c d"]} | options)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("auc(a.x)", r"write auc\(score, reference\)"),
        ("auc(a.x + b.x, a.y)", "columns of one arm"),
        ("mean(auc(a.x, a.y))", "cannot stand inside"),
        ("auc(a.z, a.y)", 'no column "z"'),
        ("auc(a.x, gold.y)", 'no rows for the arm "gold"'),
    ],
)
def test_a_malformed_call(value, words):
    rows = table(x=[0.1, 0.2, 0.3, 0.4], y=LABELS)
    with pytest.raises(InputError, match=words):
        antehoc.estimate({"a": rows, "b": rows}, value, unit="id")


def test_a_positive_class_that_the_predictions_spell_otherwise():
    true = ["spam", "ham"] * 2
    with pytest.raises(InputError, match='no prediction of "candidate" is a class'):
        antehoc.compare(true, LABELS, metric="f1", reference=true, positive="spam")


@pytest.mark.parametrize(("metric", "extra"), [("bleu", "text"), ("wer", "text"), ("ndcg@10", "retrieval")])
def test_a_missing_extra_is_named_before_anything_runs(metric, extra, tmp_path, monkeypatch):
    (tmp_path / "plan.toml").write_text(f"""
        title = "Paid for"
        stage = [{{ name = "answer", run = "false", matrix = {{ arm = ["old", "new"] }} }}]
        results = {{ from = "answer", arm = "arm", unit = "id" }}
        contrast.gain.value = "{metric}(new.x, new.y) - {metric}(old.x, old.y)"
    """)
    study = antehoc.Study(tmp_path)
    study.freeze(by="The lab")
    monkeypatch.setattr("antehoc.errors.find_spec", lambda _: None)
    for step in (study.check, study.try_out, study.run):
        with pytest.raises(antehoc.AntehocError, match=rf"pip install \"\.\[{extra}\]"):
            step()
