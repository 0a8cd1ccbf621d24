"""What a cell leaves for the record besides its rows: facts, counters, forecasts and small files."""

import json
import math
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from antehoc.errors import InputError, suggest
from antehoc.plan.conditions import SEALS_INTACT
from antehoc.plan.faults import validated
from antehoc.plan.plan import Plan
from antehoc.plan.section import Scalar
from antehoc.record.events import Forecast
from antehoc.record.ignoring import walk
from antehoc.record.publishing import MAX_COPY
from antehoc.record.secrets import credential_line, is_secret_file, scrub
from antehoc.run import call
from antehoc.run.context import CURVES, KEEP, NO_REASON

# A `run` stage has no context, so it writes these into its folder.
_FILES = {"facts": "facts.json", "counters": "counters.json", "forecasts": "forecasts.json"}
_STOP = "stop.txt"
_MOST_NAMES = 1000


def _finite_or_undefined(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value


class Report(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    facts: dict[str, Annotated[Scalar | None, BeforeValidator(_finite_or_undefined)]] = {}
    counters: dict[str, float] = {}
    forecasts: dict[str, Forecast] = {}
    stop: str = ""
    gpu_memory: int = 0


def read_report(out: Path, attempt: Path, is_call: bool, study: Path) -> Report:
    from antehoc.inputs.tables import read_json

    if not is_call:
        given = {key: read_json(out / name) for key, name in _FILES.items() if (out / name).exists()}
        if (out / _STOP).exists():
            given["stop"] = (out / _STOP).read_text(errors="replace").strip() or NO_REASON
    elif (attempt / call.REPORT).exists():
        given = json.loads((attempt / call.REPORT).read_bytes())
    else:
        raise InputError("its process exited before the function returned")
    try:
        report = validated(Report, given)
    except InputError as error:
        raise InputError(f"it reported {error.key} wrongly: {error.cause}") from None
    for kind, names in (("facts", report.facts), ("counters", report.counters)):
        if len(names) > _MOST_NAMES or any(scrub(name, study) != name for name in names):
            raise InputError(
                f"it may report up to {_MOST_NAMES:,} {kind}, with short names that hold no path or key"
            )
    facts = {
        name: scrub(value, study) if isinstance(value, str) else value for name, value in report.facts.items()
    }
    return report.model_copy(update={"facts": facts, "stop": scrub(report.stop, study)})


def check_report(report: Report, plan: Plan, known: dict[str, Scalar | None]) -> None:
    """Refuse a fact that would make a rule ambiguous, and a forecast that nothing would read."""
    for name, value in report.facts.items():
        if name in (SEALS_INTACT, *plan.contrast, *plan.verdict):
            raise InputError(f'the fact "{name}" has the name of a contrast, a verdict or a built-in fact')
        if known.get(name, value) != value:
            raise InputError(
                f'the fact "{name}" was reported by an earlier stage, as {known[name]!r}; rename it'
            )
    for name, forecast in report.forecasts.items():
        if name not in plan.cells:
            raise InputError(f'it forecast a stage "{name}"; {suggest(name, plan.cells)}')
        params = plan.params_of(plan.stage(name))
        for param in forecast.per:
            if not isinstance(params.get(param), int | float):
                raise InputError(
                    f'its forecast grows with "{param}", which is no numeric parameter of "{name}"'
                )


def kept_files(out: Path) -> dict[str, bytes]:
    """The cell's `keep/` folder, and the curves that it logged if they are small."""
    files = {}
    for name in walk(out / KEEP):
        path = out.resolve() / KEEP / name
        if path.stat().st_size > MAX_COPY:
            raise InputError(f"{KEEP}/{name}: is over {MAX_COPY // 2**20} MiB, too large for the record")
        files[name] = path.read_bytes()
        if is_secret_file(name) or path.resolve() != path or credential_line(files[name], name):
            raise InputError(f"{KEEP}/{name}: is a link or holds a key or token, so it cannot be kept")
    if (out / CURVES).is_file() and (out / CURVES).stat().st_size <= MAX_COPY:
        files[CURVES] = _numbers_only((out / CURVES).read_bytes())
    return files


def _numbers_only(lines: bytes) -> bytes:
    kept = []
    for line in lines.splitlines():
        try:
            point = {
                name: value for name, value in json.loads(line).items() if isinstance(value, int | float)
            }
        except (ValueError, AttributeError):
            continue  # a resumed cell's half-written line
        kept.append(json.dumps(point) + "\n")
    return "".join(kept).encode()
