"""GPU memory, as `nvidia-smi` reports it. Without that program there are no GPUs."""

import os
import shutil
import subprocess
from collections.abc import Collection
from functools import cache

_MIB = 2**20


def held_by(pids: Collection[int]) -> int:
    """Bytes of GPU memory that these processes hold."""
    rows = _query("compute-apps", "pid,used_memory")
    return sum(int(used) * _MIB for pid, used in rows if int(pid) in pids and used.isdigit())


def free() -> int | None:
    """Free bytes on the GPU that a stage would use by default; None if it would see none."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    for index, uuid, unused in _query("gpu", "index,uuid,memory.free"):
        if first and unused.isdigit() and (first == index or uuid.startswith(first)):
            return int(unused) * _MIB
    return None


@cache
def _program() -> str | None:
    return shutil.which("nvidia-smi")


def _query(kind: str, columns: str) -> list[list[str]]:
    if (program := _program()) is None:
        return []
    arguments = [program, f"--query-{kind}={columns}", "--format=csv,noheader,nounits"]
    done = subprocess.run(arguments, capture_output=True, text=True)
    return [] if done.returncode else [line.split(", ") for line in done.stdout.splitlines()]
