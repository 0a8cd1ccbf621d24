"""The program that a `call` cell runs: `python -P call.py JOB_FILE`.

The stage's Python may be another than antehoc's, so this starts from the standard library alone.
"""

import importlib.util
import json
import sys
from contextlib import suppress
from pathlib import Path

JOB = "job.json"
REPORT = "report.json"


def main(job_file: Path) -> None:
    _load_antehoc()
    from antehoc.errors import AntehocError
    from antehoc.run.context import Context, StopStudy

    job = json.loads(job_file.read_bytes())
    parent = Path(job["parent"]) if job["parent"] else None
    context = Context(job["params"], job["cell"], Path(job["out"]), parent, Path(job["stage_file"]))
    context.items = Path(job["items"]) if job.get("items") else None
    module, _, function = job["call"].partition(":")
    sys.path.insert(0, str(Path.cwd()))
    del sys.argv[1:]
    try:
        with suppress(StopStudy):
            rows = getattr(importlib.import_module(module), function)(context)
            if rows is not None:
                context.write("results", rows)
    except AntehocError as error:
        sys.exit(f"error: {error}")
    job_file.with_name(REPORT).write_text(json.dumps({**context._report, "gpu_memory": _gpu_memory()}))


def _load_antehoc() -> None:
    """Import the antehoc that started this cell, without putting its neighbours on the path."""
    spec = importlib.util.spec_from_file_location("antehoc", Path(__file__).parents[1] / "__init__.py")
    assert spec and spec.loader
    sys.modules["antehoc"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["antehoc"])


def _gpu_memory() -> int:
    """PyTorch's own peak, which sampling from outside can miss."""
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_initialized():
        return 0
    return sum(torch.cuda.max_memory_reserved(device) for device in range(torch.cuda.device_count()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
