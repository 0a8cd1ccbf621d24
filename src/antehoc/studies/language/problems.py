"""Files of problems, from the user's disk or a Hugging Face data set."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import polars as pl

import antehoc
from antehoc import InputError
from antehoc.studies.language.grading import gold_answer

INSTRUCTION = "\nPlease reason step by step, and put your final answer within \\boxed{}."

_TEXT_COLUMNS = ("problem", "question", "prompt", "text")
_HUB = "hf://datasets/"


@dataclass(frozen=True)
class Problem:
    text: str
    solution: str = ""
    """The worked solution, if the file has one."""
    gold: str | None = None


def locate(source: str | Path, sha256: str = "") -> Path:
    """A local file, or `hf://datasets/OWNER/NAME[@REVISION]/FILE` fetched. `sha256` may be a prefix."""
    path = _download(str(source)) if str(source).startswith(_HUB) else Path(source)
    if not path.is_file():
        raise InputError(f"{source}: there is no such file of problems")
    if sha256 and not (found := file_hash(path)).startswith(sha256.lower()):
        raise InputError(f"{source}: its SHA-256 is {found}, not {sha256}; use the file that the plan names")
    return path


def file_hash(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def hub_revision(path: Path) -> str | None:
    """The commit of a downloaded file, which the Hub's cache keeps in its path."""
    return next((folder.name for folder in path.parents if folder.parent.name == "snapshots"), None)


def _download(address: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        owner, pinned_name, filename = address.removeprefix(_HUB).split("/", 2)
        name, _, revision = pinned_name.partition("@")
        return Path(
            hf_hub_download(f"{owner}/{name}", filename, repo_type="dataset", revision=revision or None)
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"{address}: cannot download it; name a copy on disk instead ({cause})") from error


def read_problems(path: Path) -> list[Problem]:
    """Every row, in order: a `problem`, `question`, `prompt` or `text`, and any `solution` and `answer`."""
    sheet = _read_sheet(path)
    sheet = sheet.rename({name: name.lower() for name in sheet.columns if name.lower() not in sheet.columns})
    column = next((name for name in _TEXT_COLUMNS if name in sheet.columns), None)
    if column is None:
        raise InputError(f"{path}: no column holds the problems; name it one of {', '.join(_TEXT_COLUMNS)}")
    problems = []
    for number, row in enumerate(sheet.iter_rows(named=True), start=1):
        text, solution, answer = (
            "" if row.get(name) is None else str(row[name]) for name in (column, "solution", "answer")
        )
        if not text.strip():
            raise InputError(f'{path}, record {number}: "{column}" is empty; fill it in or remove the record')
        if "####" in answer:  # GSM8K keeps its worked solution under "answer"
            solution, answer = answer, ""
        problems.append(Problem(text, solution, answer.strip() or gold_answer(solution)))
    return problems


def _read_sheet(path: Path) -> pl.DataFrame:
    """As answers, "yes" and "50%" stay as they are written, and do not become True and 0.5."""
    sheet = antehoc.read_sheet(path)
    for column in sheet.select(pl.selectors.matches("(?i)^answer$") & ~pl.selectors.string()):
        written = antehoc.read_sheet(path, ids=[column.name])[column.name]
        if column.dtype == pl.Boolean or written.cast(pl.String).str.ends_with("%").any():
            sheet = sheet.with_columns(written)
    return sheet
