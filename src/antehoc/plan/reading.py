"""From `plan.toml` to a `Plan`, or to a message that names the key at fault."""

import json
import tomllib
from pathlib import Path

from antehoc.errors import InputError
from antehoc.plan.faults import validated
from antehoc.plan.plan import Plan

MAX_BYTES = 4 * 2**20


def read_plan(path: Path) -> Plan:
    """Read and check a plan, with its presets, defaults and cut-offs files expanded."""
    if not path.is_file():
        raise InputError(f"{path}: there is no plan; `antehoc init` starts one")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path.name}: is over the limit of {MAX_BYTES // 2**20} MiB")
    plan = parse_plan(path.read_bytes(), path.name)
    stages = [
        stage.model_copy(update={"gate": stage.gate.resolved(path.parent)}) if stage.gate else stage
        for stage in plan.stages
    ]
    return plan.model_copy(update={"stages": tuple(stages)})


def parse_plan(content: bytes, name: str) -> Plan:
    """The plan as it is written, in which a gate may still name a file of cut-offs."""
    try:
        given = tomllib.loads(content.decode("utf-8-sig"))
        json.dumps(given, allow_nan=False, default=str)
    except UnicodeDecodeError:
        raise InputError(f"{name}: is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name}: is not valid TOML: {error}") from None
    except RecursionError:
        raise InputError(f"{name}: is nested too deeply") from None
    except ValueError:
        raise InputError(f"{name}: holds nan or inf, which a record cannot store") from None
    return validated(Plan, given, name)
