"""What a file's name says it is."""

import re

_CODE = (
    "py pyi pyx pxd sh bash zsh sbatch slurm r jl lua c cc cpp cxx h hpp cu cuh rs go java scala js mjs ts "
    "m f90 stan smk nf cmake"
)
_SETTINGS = "toml yaml yml ini cfg conf gin jsonnet libsonnet"
_SUFFIXES = frozenset([*_CODE.split(), *_SETTINGS.split()])
_NAMED = re.compile(
    r"makefile|dockerfile|snakefile|justfile|cmakelists\.txt|\.python-version|(uv|poetry|pdm|pixi|cargo)\.lock"
    r"|(requirements|constraints).*\.(txt|in)"
)
# JSON is as often data, so its path must say that it is not.
_JSON_SETTINGS = re.compile(
    r"(?<![a-z])(conf|config|cfg|setting|param|hparam|hyperparam|arg|option)s?(?![a-z])"
)
FRONT_PAGES = ("readme", "licence", "license", "changelog", "contributing", "citation")
_FRONT_PAGE = re.compile(rf"({'|'.join(FRONT_PAGES)})(\.(md|rst|txt|cff))?")
_LOG = re.compile(r".*\.log|(.*/)?slurm-[\d_]+\.(out|err)")
_TRACKERS = re.compile(r"(.*/)?(wandb|mlruns|lightning_logs|multirun|\.hydra)/")


def is_code_or_settings(name: str) -> bool:
    """Whether a file says how an experiment is run, and is not what it runs on.

    >>> [is_code_or_settings(name) for name in ("src/a.py", "conf/lr.json", "answers.json", "notes.txt")]
    [True, True, False, False]
    """
    name = name.lower()
    base = name.rpartition("/")[2]
    _, dot, suffix = base.rpartition(".")
    if suffix == "json":
        return bool(_JSON_SETTINGS.search(name))
    return bool(dot and suffix in _SUFFIXES) or bool(_NAMED.fullmatch(base))


def is_front_page(name: str) -> bool:
    """A README, a licence or the like: written to be published, and for people to read."""
    return bool(_FRONT_PAGE.fullmatch(name.rpartition("/")[2].lower()))


def is_left_by_a_run(name: str) -> bool:
    """A log, or a tracker's folder. A folder's name ends in a slash."""
    return bool((_TRACKERS if name.endswith("/") else _LOG).fullmatch(name))
