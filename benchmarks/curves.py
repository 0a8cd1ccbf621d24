"""Gating stores of training logs, beside the libraries that people read them with.

    pip install mlflow tensorboard tbparse pandas
    python benchmarks/curves.py [--quick] [--prepare] [--cpu] [--only CSV]

antehoc's time is the whole of `antehoc.gate(path)`: finding the runs, reading and judging. The other
side only reads, and is handed the run ids or paths, tbparse apart. Imports are outside both. Each figure
is the best of up to three rounds. On SQLite the client takes over a minute, so it reads a tenth of the
store's runs and its time is scaled. Inputs are kept in the temporary folder for the next run.
"""

import os
import sqlite3
import tempfile
import time
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
from timing import kept_input, options_parser, print_header, print_row, timed

import antehoc

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_ALLOW_FILE_STORE": "true"}

CACHE = Path(tempfile.gettempdir()) / "antehoc-benchmark-curves"
METRIC = "val_loss"
SECONDS_FOR_REPEATS = 6
RIVALS = {
    "MLflow": ("mlflow", "`get_metric_history`"),
    "TensorBoard": ("tbparse", "`SummaryReader`"),
    "CSV": ("pandas", "a loop of `read_csv`"),
}


def curve(run, points):
    noise = np.random.default_rng(run).normal(0, 0.01, points)
    return (0.3 + 2 / np.sqrt(np.arange(1, points + 1)) + noise).tolist()


def store_uri(path):
    return f"sqlite:///{path}" if path.suffix == ".db" else path.as_uri()


def write_mlflow(path, runs, points):
    """MLflow makes the runs. The points go straight in, as it would take many minutes to log them."""
    from mlflow import MlflowClient

    client = MlflowClient(store_uri(path))
    experiment = client.create_experiment("sweep", artifact_location=str(path.parent / "artifacts"))
    for run in range(runs):
        run_id = client.create_run(experiment, run_name=f"config{run // 5}-seed{run % 5}").info.run_id
        rows = [(1_700_000_000_000 + step, value, step) for step, value in enumerate(curve(run, points))]
        client.log_metric(run_id, METRIC, rows[0][1], timestamp=rows[0][0], step=0)
        client.set_terminated(run_id)
        if path.suffix == ".db":
            with closing(sqlite3.connect(path)) as database, database:
                insert = "INSERT INTO metrics (timestamp, value, step, key, run_uuid) VALUES (?, ?, ?, ?, ?)"
                database.executemany(insert, [(*row, METRIC, run_id) for row in rows[1:]])
        else:
            with (path / experiment / run_id / "metrics" / METRIC).open("a") as file:
                file.writelines(f"{stamp} {value} {step}\n" for stamp, value, step in rows[1:])


def write_tensorboard(path, runs, points):
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    for run in range(runs):
        folder = path / f"config{run // 5}-seed{run % 5}"
        folder.mkdir(parents=True)
        with (folder / "events.out.tfevents.1700000000.host.0").open("wb") as file:
            writer = RecordWriter(file)
            writer.write(Event(file_version="brain.Event:2").SerializeToString())
            for step, value in enumerate(curve(run, points)):
                for tag in ("train_loss", METRIC):
                    summary = {"value": [{"tag": tag, "simple_value": value}]}
                    writer.write(
                        Event(wall_time=1.7e9 + step, step=step, summary=summary).SerializeToString()
                    )


def write_csv(path, runs, points, layout="config{}-seed{}.csv"):
    """As Keras's CSVLogger writes them, with every digit."""
    for run in range(runs):
        file = path / layout.format(run // 5, run % 5)
        file.parent.mkdir(parents=True, exist_ok=True)
        rows = (
            f"{epoch},{1 / (1 + v)},{0.9 * v},{1 / (1.1 + v)},{v}\n"
            for epoch, v in enumerate(curve(run, points))
        )
        file.write_text(f"epoch,accuracy,loss,val_accuracy,{METRIC}\n" + "".join(rows))


def write_phases(path, runs, points):
    """A row for each phase of each epoch, with the quotes that R puts around text."""
    path.mkdir(parents=True)
    for run in range(runs):
        rows = (
            f'{epoch},"train",{0.9 * v},{1 / (1 + v)}\n{epoch},"val",{v},{1 / (1.1 + v)}\n'
            for epoch, v in enumerate(curve(run, points))
        )
        (path / f"config{run // 5}-seed{run % 5}.csv").write_text(
            '"epoch","phase","loss","accuracy"\n' + "".join(rows)
        )


def pandas_reader(path):
    from pandas import read_csv

    files = {file.relative_to(path).as_posix(): file for file in path.rglob("*.csv")}
    return lambda: {name: read_csv(file) for name, file in files.items()}


def mlflow_reader(path, share=1):
    from mlflow import MlflowClient

    client = MlflowClient(store_uri(path))
    runs = client.search_runs([client.get_experiment_by_name("sweep").experiment_id], max_results=50_000)
    runs = runs[: len(runs) // share]
    return lambda: {
        run.info.run_name: [point.value for point in client.get_metric_history(run.info.run_id, METRIC)]
        for run in runs
    }


def tbparse_reader(path):
    from tbparse import SummaryReader

    def read():
        scalars = SummaryReader(str(path), extra_columns={"dir_name"}, event_types={"scalars"}).scalars
        return {name: run["value"] for name, run in scalars[scalars["tag"] == METRIC].groupby("dir_name")}

    return read


def prepared(write, name, runs, points):
    return kept_input(CACHE / f"{runs}x{points}-{name}" / name, lambda path: write(path, runs, points))


def compare(path, tenth, reader, clock):
    best = partial(timed, patience=SECONDS_FOR_REPEATS, clock=clock)
    small, _ = best(lambda: antehoc.gate(tenth))
    ours, result = best(lambda: antehoc.gate(path))
    theirs, curves = best(reader(path))
    judged = {run.run: run.values for run in result.runs}
    for name, values in curves.items():
        if "phase" in getattr(values, "columns", ()):
            values = values["loss"][values["phase"] == "val"]
        # pandas' parser may be off in the last digits.
        np.testing.assert_allclose(judged[name], getattr(values, METRIC, values), rtol=1e-12)
    whole = theirs * len(judged) / len(curves)
    scaled = f" (scaled from {len(curves)} runs)" if len(curves) < len(judged) else ""
    return f"{whole:.2f} s{scaled}", f"{ours:.2f} s", f"{whole / ours:.1f}×", f"{ours / small:.1f}×"


def main():
    parser = options_parser(__doc__, cpu=True)
    parser.add_argument("--prepare", action="store_true", help="only write the inputs")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the inputs with this in their title")
    options = parser.parse_args()
    runs, folders, points = (20, 10, 100) if options.quick else (1000, 50, 1000)
    logs = 2 * runs
    in_folders = partial(write_csv, layout="config{}/seed{}/metrics.csv")
    cases = [
        ("MLflow file store", "mlruns", runs, points, write_mlflow, mlflow_reader),
        ("MLflow SQLite store", "mlflow.db", runs, points, write_mlflow, partial(mlflow_reader, share=10)),
        ("TensorBoard, 2 tags", "events", folders, points, write_tensorboard, tbparse_reader),
        ("CSV, 5 columns", "csv", logs, points // 10, write_csv, pandas_reader),
        ("CSV, 5 columns", "csv", logs, points // 2, write_csv, pandas_reader),
        ("CSV, a folder each", "folders", logs, points // 10, in_folders, pandas_reader),
        ("CSV, a `phase` column and quotes", "phases", logs, points // 10, write_phases, pandas_reader),
    ]
    if not options.prepare:
        titles = "Its time", "`antehoc.gate`", "Speed-up", "Time against a tenth of the runs"
        print_header("Input", "Alternative", *titles, words=2)
    for title, name, count, points, write, reader in (case for case in cases if options.only in case[0]):
        package, call = RIVALS[title.replace(",", " ").split()[0]]
        path, tenth = (prepared(write, name, size, points) for size in (count, count // 10))
        if not options.prepare:
            figures = compare(path, tenth, reader, time.process_time if options.cpu else time.perf_counter)
            print_row(
                f"{title}: {count:,} runs of {points:,} points",
                f"{call}, {package} {version(package)}",
                *figures,
            )


if __name__ == "__main__":
    main()
