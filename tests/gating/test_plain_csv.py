"""Logs that are parsed together give what each gives by itself."""

import tempfile
from pathlib import Path
from unittest import mock

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import antehoc
from antehoc.inputs.training.logs import search

ODD_ROWS = [
    "9,a,NA,NA\n",
    *(
        "9,a,1,\n",
        "9,a,,\n",
        "9,a,1,nan\n",
        "9,a,1,NA\n",
        "9,a,1,oops\n",
        "9,a,1\n",
        "9,a,1,2,3\n",
        "9,a,1,0.",
    ),
    *("2,a,1,7\n", "0,a,1,7\n", "0,b,1,7\n", ",,,\n", "\n", "9, a, 1, 2\r\n", "epoch,model,loss,val_loss\n"),
]
HEADERS = ["epoch,model,loss,val_loss\n", ",seed,loss,val_loss\n"]


def judged(folder):
    runs = antehoc.gate(folder, block=1).runs
    return [(run.run.replace(".tab", ".csv"), run.status, str(run.values), str(run.steps)) for run in runs]


@settings(max_examples=25, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from(ODD_ROWS), max_size=2), min_size=1, max_size=4),
    st.sampled_from(HEADERS),
)
def test_a_batch_agrees_with_the_reader_of_single_files(endings, header):
    with tempfile.TemporaryDirectory() as together, tempfile.TemporaryDirectory() as alone:
        for number, ending in enumerate([[], *endings]):
            rows = [f"{epoch},a,1,{9 + number - epoch}\n" for epoch in range(5)]
            content = (header + "".join([*rows, *ending])).encode()
            content = content.replace(b",a,", b",1,") if "seed" in header else content
            Path(together, f"seed{number}.csv").write_bytes(content)
            Path(alone, f"seed{number}.tab").write_bytes(content)
        assert judged(together) == judged(alone)


def test_files_with_one_header_are_parsed_in_one_call(write, tmp_path, monkeypatch):
    calls, read_csv = [], pl.read_csv
    monkeypatch.setattr(pl, "read_csv", lambda *given, **named: calls.append(1) or read_csv(*given, **named))
    for seed in range(20):
        write(f"seed{seed}/log.csv", [9 + seed - epoch for epoch in range(6)])
    assert (antehoc.gate(tmp_path).tally["PASS"], len(calls)) == (20, 1)


LAYOUTS = {
    "quotes": ('"","epoch","lr","val_loss"\r\n', '"{row}",{step},{rate},{loss}\r\n'),
    "quoted, named as Keras does": ('"epoch","loss","val_loss"\r\n', "{step},1,{loss}\r\n"),
    "phases": (
        "epoch,phase,lr,loss,acc\n",
        "{step},train,{rate},1,0.5\n{step},{split},{rate},{loss},{row}\n",
    ),
    "tags": ("step,tag,value\n", "{step},lr,{rate}\n{step},{split}_loss,{loss}\n"),
    "batches": ("epoch,batch,lr,val_loss\n", "{epoch},{batch},{rate},{loss}\n"),
    "a label": ("step,optimiser,val_loss\n", "{step},o{rate},{loss}\n"),
}
STEPS = [
    range(8),
    [*range(6), *range(3, 8)],
    [*range(6), *range(6)],
    range(8, 0, -1),
    sorted([*range(6)] * 2),
]
LOGS = st.fixed_dictionaries(
    {
        "steps": st.sampled_from(STEPS),
        "rate": st.sampled_from([lambda _: 1, lambda row: row // 6, lambda row: row % 2, lambda row: row]),
        "batch": st.sampled_from([lambda step: step % 4, lambda _: 32, lambda step: 16 << step % 2]),
        "split": st.sampled_from(["val", "val", "test", " val"]),
        "last": st.sampled_from(["0.5", "0.5", "", "NA", "nan", "oops"]),
    }
)


def log_text(row_format, number, steps, rate, batch, split, last):
    losses = [*(20 + number - row for row in range(len(steps) - 1)), last]
    return "".join(
        row_format.format(
            row=row, step=step, epoch=step // 4, batch=batch(step), rate=rate(row), split=split, loss=loss
        )
        for row, (step, loss) in enumerate(zip(steps, losses, strict=True))
    )


@pytest.mark.parametrize(("header", "row_format"), LAYOUTS.values(), ids=LAYOUTS)
@settings(max_examples=8, deadline=None)
@given(st.lists(LOGS, min_size=3, max_size=6))
def test_other_layouts_agree_too_and_the_usual_ones_are_not_read_alone(header, row_format, logs):
    usual = {"rate": lambda _: 1, "batch": lambda step: step % 4, "split": "val", "last": "0.5"}
    logs = [*({"steps": steps, **usual} for steps in STEPS[:2]), *logs]
    with tempfile.TemporaryDirectory() as together, tempfile.TemporaryDirectory() as alone:
        for number, log in enumerate(logs):
            for folder, suffix in ((together, "csv"), (alone, "tab")):
                content = header + log_text(row_format, number, **log)
                Path(folder, f"seed{number}.{suffix}").write_bytes(content.encode())
        with mock.patch.object(search, "read_table_file", wraps=search.read_table_file) as read_alone:
            found = judged(together)
        assert found == judged(alone)
        assert not {"seed0.csv", "seed1.csv"} & {call.args[1] for call in read_alone.call_args_list}
