"""A `.quiz` file has the number of questions, then `question | answer | expected` on each line."""

import polars as pl

from antehoc.extending import Declared, Log, Reader, ResultFile, Source


def read(file: ResultFile) -> Source:
    planned, *lines = file.content.decode().splitlines()
    fields = [line.split(" | ") for line in lines]
    rows = pl.DataFrame(
        {"question": question, "answer": answer, "expected": expected, "exact": answer == expected}
        for question, answer, expected in fields
    )
    unfinished = f"it has {len(lines)} of {planned} answers" if len(lines) < int(planned) else None
    return Source(
        str(file.path),
        rows,
        Log(model="", task="quiz", unit="question", metrics=("exact",)),
        declared=Declared(unfinished=unfinished, better={"exact": "higher"}),
    )


READER = Reader(suffixes=(".quiz",), read=read)
