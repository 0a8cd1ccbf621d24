"""What a cell leaves for the record besides its rows: facts, counters, forecasts and small files."""

import json
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from antehoc.errors import InputError, suggest
from antehoc.plan.conditions import SEALS_INTACT
from antehoc.plan.plan import Plan
from antehoc.plan.section import Scalar
from antehoc.record.events import Forecast
from antehoc.record.ignoring import walk
from antehoc.record.secrets import is_secret_file, scrub, token_line
from antehoc.record.survey import MAX_COPY
from antehoc.run import call
from antehoc.run.context import CURVES, KEEP

# A `run` stage has no context, so it writes these into its folder.
_FILES = {"facts": "facts.json", "counters": "counters.json", "forecasts": "forecasts.json"}
_STOP = "stop.txt"


class Report(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    facts: dict[str, Scalar | None] = {}
    counters: dict[str, float] = {}
    forecasts: dict[str, Forecast] = {}
    stop: str = ""
    gpu_memory: int = 0


def read_report(out: Path, attempt: Path, is_call: bool, study: Path) -> Report:
    from antehoc.sheets import read_json

    if is_call and not (attempt / call.REPORT).exists():
        raise InputError("its process exited before the function returned")
    given = json.loads((attempt / call.REPORT).read_bytes()) if is_call else {}
    if not is_call:
        given = {key: read_json(out / name) for key, name in _FILES.items() if (out / name).exists()}
        if (out / _STOP).exists():
            given["stop"] = (out / _STOP).read_text(errors="replace").strip() or "the stage gave no reason"
    try:
        report = Report.model_validate(given)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"][:2]))
        raise InputError(f"it reported {where} wrongly: {error.errors()[0]['msg'].lower()}") from None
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
    paths = {name: out / KEEP / name for name in walk(out / KEEP)}
    for name, path in paths.items():
        if path.stat().st_size > MAX_COPY:
            raise InputError(f"{KEEP}/{name}: is over {MAX_COPY // 2**20} MiB, too large for the record")
        if (
            is_secret_file(name)
            or path.resolve() != out.resolve() / KEEP / name
            or token_line(path.read_bytes())
        ):
            raise InputError(
                f"{KEEP}/{name}: is a link or holds a key or token, so it cannot enter the record"
            )
    files = {name: path.read_bytes() for name, path in paths.items()}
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
