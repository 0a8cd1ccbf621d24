import json
import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import antehoc

LOSSES = [2.5, 2.25, 2.0, 1.75, 1.5, 1.25]
RISING = LOSSES[::-1]


def table(header, row, losses=LOSSES):
    return header + "".join(row.format(step=step, loss=loss) for step, loss in enumerate(losses))


def curves(source, **options):
    return {
        run.run.rpartition("log.csv/")[2]: run.values.tolist() for run in antehoc.gate(source, **options).runs
    }


CLEAN = table("epoch,val_loss\n", "{step},{loss}\n")
BACKWARDS = "epoch,val_loss\n" + "".join(reversed(CLEAN.splitlines(True)[1:]))
ENDS_IN_NA = table("epoch,loss,val_loss\n", "{step},1,{loss}\n") + "6,1,NA\n7,1,NA\n"
SAVED = {
    "semicolons.csv": CLEAN.replace(",", ";").replace(".", ","),
    "windows.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "titled.csv": "Run of Monday\n\n" + CLEAN.replace("2,2.0", "\n,\n2,2.0"),
    "capitals.csv": CLEAN.replace("epoch,val_loss", "Epoch,Val Loss"),
    "no_last_newline.csv": CLEAN.rstrip(),
    "newest_first.csv": BACKWARDS,
    "padded.csv": table("   epoch,   val_loss\n", "   {step},   {loss}\n"),
    "keras.log": table("epoch,loss,val_loss\n", "{step}0,1,{loss}\n{step}1,1,NA\n"),
    "resumed.csv": table("epoch,val_loss\n", "{step},{loss}\n", [2.5, 2.25, 9, 9]) + CLEAN.split("2.25\n")[1],
    "keras_validated_no_further.csv": ENDS_IN_NA.replace("\n", "\r\n"),
    "closing_row.csv": table("step,val_loss,time\n", "{step},{loss},1\n") + "5,,2\n",
    "absent_key.jsonl": table("", '{{"step": {step}, "val_loss": {loss}}}\n') + '{"step": 6}\n',
    "counted_in_words.csv": table("epoch,val_loss\n", "{step}/9,{loss}\n", [2.5, 2.25, 2.0, 1.75, 9, 9])
    + "4/9,1.5\n5/9,1.25\n",
    "spaced.log": CLEAN.replace("val_loss", "val loss"),
    "twice_an_epoch.csv": "epoch,val_loss\n" + "".join(f"{i // 2},{v}\n" for i, v in enumerate(LOSSES)),
    "step_in_epoch.csv": "epoch,step,val_loss\n"
    + "".join(f"{i // 2},{i % 2},{v}\n" for i, v in enumerate(LOSSES)),
    "by_phase.csv": table("epoch,phase,loss\n", "{step},val,{loss}\n{step},train,0.1\n"),
    "tidy.csv": table("step,tag,value\n", "{step},val_loss,{loss}\n{step},lr,0.1\n"),
    "wandb_history.csv": table(",_step,_runtime,val/loss\n", "{step},{step},1.5,{loss}\n"),
    "wandb_chart.csv": table(
        "Step,a - val_loss,a - val_loss__MIN,a - val_loss__MAX\n", "{step},{loss},0,9\n"
    ),
    "live.csv": table("epoch,val_loss,lr\n", "{step},{loss},0.1\n") + "6,0",
    "live_in_last_cell.csv": CLEAN + "6,0.",
    "live_without_digits.csv": table("epoch,val_loss\n", "{step},{loss:.6f}\n") + "6,1",
    "live.jsonl": table("", '{{"step": {step}, "val_loss": {loss}}}\n') + '{"step": 6, "val_loss": 0',
    "log.txt": table("", '{{"epoch": {step}, "test": {{"loss": {loss}}}}}\n'),
    "batches.csv": BACKWARDS.replace("epoch", "batch"),
    "tested.csv": table("step,time,val_loss,test_acc\n", "{step},1,{loss},\n") + "6,1,,0.9\n",
    "empty_rows.csv": CLEAN + ",\n,\n",
    "shorter_in_chart.csv": table("Step,a - val_loss,a - val_loss__MIN\n", "{step},{loss},0\n") + "6,,\n",
    "done.jsonl": table("", '{{"step": {step}, "val_loss": {loss}}}\n') + '{"step": 5, "event": "done"}\n',
    "validating.jsonl": table("", '{{"step": {step}, "loss": 1}}\n{{"step": {step}, "val_loss": {loss}}}\n')
    + '{"step": 6, "loss": 1}\n',
    "trainer.csv": table("step,eval_loss,train_runtime\n", "{step},{loss},\n") + "5,,60\n5,0.1,\n",
    "strings.json": json.dumps([{"epoch": str(i), "val_loss": str(v)} for i, v in enumerate(LOSSES)]),
    "history.json": json.dumps({"loss": [1] * 20, "val_loss": LOSSES}),
    "stepped.json": json.dumps(
        {"val_loss": {"steps": [*range(6)], "values": LOSSES}, "lr": {"step": [9], "value": [1]}}
    ),
    "live_before_last_cell.csv": CLEAN + "6,",
    "nested.json": json.dumps({"train": {"loss": [1] * 6}, "val": {"loss": LOSSES}}),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_log_as_it_is_really_saved_gives_the_clean_curve(write, name):
    path = write(name, SAVED[name])
    assert list(curves(path).values()) == list(curves(path.parent).values()) == [LOSSES]


TURNS_BLANK = {
    "dense.csv": CLEAN + "6,\n",
    "sparse.csv": SAVED["keras.log"].replace("NA", "") + "60,1,\n",
    "from_r.csv": table("epoch,loss,val_loss\n", "{step},1,{loss}\n") + "6,NA,NA\n",
    "keras_diverged.csv": (ENDS_IN_NA + "8,nan,NA\n").replace("\n", "\r\n"),
    "from_readr.csv": ENDS_IN_NA,
    "from_r_on_windows.csv": ENDS_IN_NA.replace("epoch", '"epoch"').replace("\n", "\r\n"),
    "nulls.jsonl": SAVED["done.jsonl"] + '{"step": 6, "val_loss": null}\n',
    "newest_first.csv": SAVED["newest_first.csv"].replace("\n", "\n6,\n", 1),
    "resumed.csv": CLEAN + "4,\n",
    "remark.csv": table("epoch,val_loss,note\n", "{step},{loss},\n") + "6,,diverged\n",
    "by_phase.csv": SAVED["by_phase.csv"] + "6,val,\n6,train,0.1\n",
    "no_steps.csv": table("loss,val_loss\n", "1,{loss}\n") + ",\n",
    "one_column.csv": table("val_loss\n", "{loss}\n") + '""\n',
    "history.json": json.dumps({"loss": [1] * 20, "val_loss": [*LOSSES, None]}),
    "records.json": json.dumps([{"val_loss": loss} for loss in [*LOSSES, None]]),
}


@pytest.mark.parametrize("name", TURNS_BLANK)
def test_a_curve_that_turns_blank_where_a_value_was_due_fails(write, name):
    result = antehoc.gate(write(name, TURNS_BLANK[name]))
    assert (result.decision, result.status) == ("HOLD", "FAIL")
    assert "pandas saves NaN so" in " ".join(result.notes)


def test_a_list_that_ends_in_none_fails():
    assert antehoc.gate([*LOSSES, None]).status == "FAIL"


@pytest.mark.parametrize("sizes", [(32, 64), (10, 50)])
@pytest.mark.parametrize(("setting", "clock"), [("batch", "epoch"), ("steps", "step"), ("epochs", "epoch")])
def test_a_setting_that_is_named_like_a_step_parts_runs(setting, clock, sizes):
    frame = pl.DataFrame({setting: np.repeat(sizes, 6), clock: [*range(6)] * 2, "val_loss": RISING + LOSSES})
    assert list(curves(frame).values()) == [RISING, LOSSES]


def test_batch_sizes_part_runs_that_alternate_or_have_no_steps():
    frame = pl.DataFrame({"batch": [8] * 6 + [16] * 6, "epoch": [*range(6)] * 2, "val_loss": RISING + LOSSES})
    for rows in (frame.sort("epoch", "batch"), frame.drop("epoch")):
        assert list(curves(rows).values()) == [RISING, LOSSES]


@pytest.mark.parametrize("last", ["nan", "inf", "9"])
def test_a_bad_last_value_counts_without_a_final_newline(write, last):
    assert antehoc.gate(write("log.csv", f"{CLEAN}6,{last}")).status == "FAIL"


@pytest.mark.parametrize(
    ("column", "cells", "names"),
    [
        ("run", ("a", "b"), ("a", "b")),
        ("Seed", (1, 2), ("Seed=1", "Seed=2")),
        ("optimizer", ("sgd", "adam"), ("sgd", "adam")),
        ("lr", (0.5, 0.1), ("lr=0.5", "lr=0.1")),
    ],
)
@pytest.mark.parametrize("by_phase", [False, True])
def test_runs_in_one_table_are_not_taken_for_a_resumed_run(write, column, cells, names, by_phase):
    header, row = ("phase,loss", "val,{loss}") if by_phase else ("val_loss", "{loss}")
    rows = [table("", f"{cell},{{step}},{row}\n", v) for cell, v in zip(cells, (RISING, LOSSES), strict=True)]
    path = write("log.csv", f"{column},epoch,{header}\n" + "".join(rows))
    assert curves(path) == dict(zip(names, (RISING, LOSSES), strict=True))


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("opt,step", [f"a,{n}" for n in range(6)], [f"b,{n}" for n in range(1, 7)]),
        ("opt,step", [f"a,{100 * n}" for n in range(1, 7)], [f"b,{200 * n}" for n in range(1, 7)]),
        ("opt,epoch", [f"a,{n}/6" for n in range(1, 7)], [f"b,{n}/6" for n in range(1, 7)]),
        ("dropout,step", [f",{n}" for n in range(6)], [f"0.1,{n}" for n in range(6)]),
        ("optimizer", ["sgd"] * 6, ["adam"] * 6),
        ("run_id", ["a"] * 6, ["b"] * 6),
    ],
)
def test_runs_in_one_table_need_not_share_their_steps(write, header, first, second):
    rising, falling = [1, 2, 3, 4, 5, 6], [6, 5, 4, 3, 2, 1]
    rows = [f"{cells},{loss}\n" for cells, loss in zip(first + second, rising + falling, strict=True)]
    assert list(curves(write("log.csv", f"{header},val_loss\n" + "".join(rows))).values()) == [
        rising,
        falling,
    ]


def test_a_misspelt_cell_does_not_hide_a_run(write):
    rows = table("", "adam,{step},{loss}\n", [*RISING, 3]).capitalize() + table("", "sgd,{step},{loss}\n")
    result = antehoc.gate(write("log.csv", "opt,step,val_loss\n" + rows))
    assert [run.status for run in result.runs] == ["ERROR", "FAIL", "PASS"]


def test_a_run_resumed_with_another_setting_is_one_run(write):
    rows = [f"0.1,{step},{9 - step}\n" for step in range(6)] + [f"0.01,{step},1\n" for step in range(4, 8)]
    assert list(curves(write("log.csv", "lr,step,val_loss\n" + "".join(rows))).values()) == [
        [9, 8, 7, 6, 1, 1, 1, 1]
    ]


def test_a_run_named_only_in_its_first_row_keeps_the_rest(write):
    rows = "a" + table("", ",{step},{loss}\n", RISING) + "b" + table("", ",{step},{loss}\n")
    assert curves(write("log.csv", "run,epoch,val_loss\n" + rows)) == {"a": RISING, "b": LOSSES}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "log.csv",
            CLEAN.replace("2.25", "tensor(2.25)"),
            r'log.csv.*row 2: "tensor\(2.25\)" is not a number',
        ),
        ("log.csv", CLEAN.replace("val_loss", "loss"), "held-out loss"),
        ("log.csv", CLEAN + "best,0.1\n", '"best", is no step'),
        ("log.csv", "", "empty"),
        ("log.csv", "run,val_loss\na,1\nb,2\n,\n,\n", "no curve"),
        ("log.json", '[{"epoch": 1, "val_loss": 0.', "breaks off"),
        ("out.log", "Epoch 1: val_loss 0.5, lr 0.1\n", "no log that antehoc reads"),
    ],
)
def test_what_cannot_be_read_is_named(write, name, content, cause):
    with pytest.raises(antehoc.InputError, match=cause):
        antehoc.gate(write(name, content))


def test_a_chart_of_grouped_runs_is_refused(write):
    name = "Group: wide - val_loss"
    header = f"Step,{name},{name}__MIN,{name}__MAX\n"
    with pytest.raises(antehoc.InputError, match="mean of several runs"):
        antehoc.gate(write("chart.csv", table(header, "{step},{loss},1,9\n")))
    assert antehoc.gate(write("chart.csv", table(header, "{step},{loss},{loss},{loss}\n"))).status == "PASS"


@pytest.mark.parametrize("every", [1, 2, 3, 10])
@pytest.mark.parametrize("own_rows", [False, True])
def test_a_sample_of_a_wandb_history_passes_unless_it_holds_a_nan(write, every, own_rows):
    pandas = pytest.importorskip("pandas")
    rows = []
    for step in range(3000):
        validation = {"val/loss": 1 + 9 / (step + 9)} if step % every == 0 else {}
        rows += [{"loss": 1.5}, *filter(None, [validation])] if own_rows else [{"loss": 1.5} | validation]
    whole = pandas.DataFrame(rows).assign(_step=range(len(rows)), _runtime=1.5)
    for seed in range(5):
        history = whole.sample(500, random_state=seed).sort_index().reset_index(drop=True)
        for source in (history, write("history.csv", history.to_csv())):
            result = antehoc.gate(source)
            assert (result.status, result.runs[0].points) == ("PASS", history["val/loss"].count())
            assert "scan_history" in result.notes[0]
    history = history.astype({"val/loss": object})
    history.loc[499, "val/loss"] = "NaN"  # as W&B's API gives one that was logged
    assert antehoc.gate(history).status == "FAIL"


def test_a_score_needs_its_direction(write):
    path = write("log.csv", table("epoch,val_acc\n", "{step},{loss}%\n"))
    with pytest.raises(antehoc.InputError, match="--higher-is-better"):
        antehoc.gate(path, metric="val_acc")
    assert antehoc.gate(path, higher_is_better=True).status == "FAIL"
    assert antehoc.gate(path, metric="val_acc", higher_is_better=False).status == "PASS"


@pytest.mark.parametrize(
    "source",
    [
        tuple(LOSSES),
        np.array(LOSSES, dtype=np.float32),
        np.array([LOSSES]),
        pl.Series(LOSSES),
        pl.LazyFrame({"val_loss": LOSSES}),
        pl.DataFrame({"step": range(6, 0, -1), "val_loss": RISING}),
        {"loss": RISING, "val_loss": np.array(LOSSES)},
        {"run": {"loss": RISING, "val_loss": LOSSES}},
        [{"epoch": epoch, "val_loss": loss} for epoch, loss in enumerate(LOSSES)],
    ],
)
def test_curves_in_memory(source):
    assert list(curves(source).values()) == [LOSSES]


def test_pandas_keeps_its_nan_and_its_index():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"epoch": range(6, 0, -1), "val_loss": RISING}).set_index("epoch")
    assert curves(frame) == {"run": LOSSES}
    assert antehoc.gate(pandas.Series([*LOSSES, math.nan])).status == "FAIL"
    assert curves(frame["val_loss"]) == {"run": LOSSES}
    noted = pandas.DataFrame({"val_loss": [3, math.nan, *LOSSES], "note": [None, "overflow", *[None] * 6]})
    assert antehoc.gate(noted).status == "FAIL"


@pytest.mark.parametrize("name", ["keras.log", "tested.csv", "trainer.csv"])
def test_a_sparse_log_that_pandas_read_gives_the_same_curve(write, name):
    frame = pytest.importorskip("pandas").read_csv(write(name, SAVED[name]))
    assert curves(frame) == {"run": LOSSES}


def test_a_series_named_like_a_score_needs_its_direction():
    with pytest.raises(antehoc.InputError, match='"val_acc" looks like a score'):
        antehoc.gate(pl.Series("val_acc", LOSSES))


@pytest.mark.parametrize("source", [None, 3.5, [1, "two", 3]])
def test_what_is_no_curve_is_refused(source):
    with pytest.raises(antehoc.InputError):
        antehoc.gate(source)


KEYS = ["step", "epoch", "run", "seed", "phase", "tag", "value", "lr", "loss", "val_loss", "val/loss"]
CELLS = st.sampled_from([None, 0, 1, 2, 0.5, math.nan, math.inf, True, "val", "val_loss", ""])


@settings(max_examples=100)
@given(st.lists(st.dictionaries(st.sampled_from(KEYS), CELLS), max_size=8))
def test_any_records_are_judged_or_refused_by_name(records):
    try:
        document = antehoc.gate(records, block=1).to_json()
    except antehoc.InputError as error:
        assert str(error).startswith(("run", "curves", "column"))
    else:
        assert json.loads(json.dumps(document, allow_nan=False))["runs"]


def test_a_word_in_one_series_does_not_spoil_another(tmp_path):
    text = table("step,tag,value\n0,optimizer,adam\n", "{step},val_loss,{loss}\n")
    (tmp_path / "log.csv").write_text(text)
    assert list(curves(tmp_path / "log.csv").values()) == [LOSSES]
