"""Logs that are parsed together give what each gives by itself."""

import tempfile
from pathlib import Path

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

import antehoc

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
