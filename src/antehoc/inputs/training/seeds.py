"""Which runs are seeds of one configuration, going by their names and parameters."""

import re
from collections.abc import Mapping, Sequence

from antehoc.inputs.tables.formats import LOOSE_TEXT, TABLES
from antehoc.inputs.training.logs.log import SEED_NAMES
from antehoc.inputs.training.series import Run

_SEED = re.compile(r"[-_ ,]*(?:random_)?seed[-_= ]?(\d+)(?![a-z0-9])", re.IGNORECASE)
_SHORT_SEED = re.compile(r"[-_]s(\d+)(?![a-z0-9])")
_SUFFIXES = "|".join(map(re.escape, (*TABLES, *LOOSE_TEXT)))
# A file's suffix, or the id that tells MLflow runs of one name apart.
_DECORATION = re.compile(rf"({_SUFFIXES})(\.gz)?$| #[0-9a-f]{{8}}$", re.IGNORECASE)
_NUMBERED_BY_TOOL = re.compile(r"(checkpoint-|version_)\d+")


def with_seeds(runs: Sequence[Run], params: Mapping[str, Mapping[str, str]]) -> list[Run]:
    """Give each run its configuration and seed. `params` has the parameters of runs, by name."""
    settings = _settings_that_differ([given for given in params.values() if _seed_param(given)])
    parsed = [_parse(run.name, params.get(run.name, {}), settings) for run in runs]
    labels = _without_shared_parts([configuration for configuration, _ in parsed])
    return [
        Run(run.name, run.series, label, seed, problem=run.problem, state=run.state)
        for run, label, (_, seed) in zip(runs, labels, parsed, strict=True)
    ]


def seed_in(name: str) -> str | None:
    """The seed that a run's name gives."""
    return next(reversed(_SEED.findall(name) or _SHORT_SEED.findall(name)), None)


def _parse(name: str, params: Mapping[str, str], settings: Sequence[str]) -> tuple[list[str], str | None]:
    """The parts of a run's configuration, and its seed."""
    name = _DECORATION.sub("", name)
    described = ", ".join(f"{key}={params[key]}" for key in settings if key in params)
    if named := _take_seed(name, _SEED):
        parts, seed = named
        return parts or [described], seed
    if seed := _seed_param(params):
        # A tracker makes up a name for each run, so only the experiment before it says anything.
        return list(filter(None, [*name.split("/")[:-1], described])), seed
    return _take_seed(name, _SHORT_SEED) or (name.split("/"), None)


def _take_seed(name: str, pattern: re.Pattern[str]) -> tuple[list[str], str] | None:
    if not (seeds := pattern.findall(name)):
        return None
    rest = pattern.sub(lambda match: "" if match[1] == seeds[-1] else match[0], name)
    parts = (part.strip("-_ ") for part in rest.split("/"))
    return [part for part in parts if part and not _NUMBERED_BY_TOOL.fullmatch(part)], seeds[-1]


def _seed_param(params: Mapping[str, str]) -> str:
    return next((value for key, value in params.items() if key.casefold() in SEED_NAMES), "")


def _settings_that_differ(params: Sequence[Mapping[str, str]]) -> list[str]:
    """The parameters that tell configurations apart. One that no two runs share is a folder or a label."""
    keys = sorted({key for given in params for key in given if key.casefold() not in SEED_NAMES})
    counts = {key: len({given.get(key) for given in params}) for key in keys}
    differing = [key for key in keys if counts[key] > 1]
    shared = [key for key in differing if counts[key] < len(params)]
    told_apart = len({(_seed_param(given), *map(given.get, shared)) for given in params}) == len(params)
    return shared if told_apart else differing


def _without_shared_parts(configurations: list[list[str]]) -> list[str]:
    """`runs/A3/metrics` and `runs/B0/metrics` are A3 and B0."""
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while all(len(parts) > 1 for parts in configurations) and len({c[end] for c in configurations}) == 1:
            if len({tuple(parts) for parts in configurations}) == 1:
                break
            configurations = [parts[rest] for parts in configurations]
    return ["/".join(parts) for parts in configurations]
