"""One Parquet table in several shards, which would otherwise each be judged as a run."""

from collections.abc import Collection

from antehoc.inputs.tables.formats import frame_table
from antehoc.inputs.tables.parquet import SHARD, read_shards, shards_in
from antehoc.inputs.training.logs.log import Folder, Log, LogReader
from antehoc.inputs.training.logs.table_files import NoTableError
from antehoc.inputs.training.logs.tables import holds_results, table_logs


def _claims(folder: Folder, names: Collection[str]) -> list[str]:
    shards = list(filter(SHARD.fullmatch, names))
    return shards if len(shards) > 1 and shards_in(folder.path) else []


def _read(folder: Folder, names: Collection[str]) -> list[Log]:
    shards = [
        shard for shard in shards_in(folder.path) if shard.parent == folder.path and shard.name in names
    ]
    frame = frame_table(read_shards(folder.path, {shard: {} for shard in shards})).frame
    if holds_results(frame):
        raise NoTableError(f"{folder.path}: it has a row for each item or run, and no curve")
    return table_logs(frame, folder.name)


READER = LogReader(_claims, _read)
