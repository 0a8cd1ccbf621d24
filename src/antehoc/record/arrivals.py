"""Result files that came after their table was recorded."""

import os

from antehoc.errors import listed
from antehoc.record.store import Record


def late_arrivals(record: Record) -> tuple[str, ...]:
    """For each recorded table of `files`, a sentence on any file that matches now but was not read."""
    history, folder = record.history, record.paths.folder
    patterns = {name: table.files for name, table in history.plan.results.items() if name in history.tables}
    if not any(patterns.values()):
        return ()
    from antehoc.inputs.patterns import match_files

    sentences = []
    for name, wanted in patterns.items():
        present = (os.path.relpath(path, folder) for path in match_files(wanted, folder))
        if late := [file for file in present if file not in history.tables[name].sources]:
            sentences.append(
                f'{listed(late, most=3)} arrived after the table "{name}" was recorded, and went unread; '
                "`antehoc amend` reads all the files again"
            )
    return tuple(sentences)
