"""What `promptfoo eval --output` writes, as JSON or JSON Lines. A system is one provider with one prompt."""

from collections import Counter
from typing import Any

from antehoc.inputs.declared import Declared, why_unfinished
from antehoc.inputs.ids import digest
from antehoc.inputs.reader import Reader, ResultFile, has_keys
from antehoc.inputs.source import EPOCH, MODEL, TASK, Log, NotResultsError, Source
from antehoc.inputs.tables.formats import JSON, JSON_LINES
from antehoc.inputs.tables.records import record_frame
from antehoc.plan.table import QUESTION_HASH

Json = dict[str, Any]

_TASK = "promptfoo"
_ERROR = 2  # the `failureReason` of a call that failed; 1 is an assertion that did not hold
_FATAL = (401, 403, 404, 501)  # promptfoo gives up the whole run when a provider answers so
_NAMED = "namedScores."


def _summary(file: ResultFile) -> Any:
    if file.suffix == JSON and has_keys(file.document, "results"):
        return file.document["results"]
    return None


def _recognises(file: ResultFile) -> bool:
    results = summary["results"] if has_keys(summary := _summary(file), "results") else [file.first_record]
    return isinstance(results, list) and any(
        has_keys(r, "testIdx", "promptIdx", "success") for r in results[:1]
    )


def _read(file: ResultFile) -> Source:
    whole = _summary(file)
    summary = whole or {"results": file.records()}
    config = (file.document.get("config") or {}) if whole else {}
    results = sorted(summary["results"], key=lambda result: (result["promptIdx"], result["testIdx"]))
    systems = _system_names(results)
    rows = record_frame(file.path, _records(results, systems))
    if not rows["success"].count():
        raise NotResultsError(f"{file.path}: every test ended in an error; run it again")
    metrics = ("success", "score", *(name for name in rows.columns if name.startswith(_NAMED)))
    stats = summary.get("stats") or {}
    planned = sum(stats.get(outcome, 0) for outcome in ("successes", "failures", "errors")) or None
    # Only a run that reaches its end is timed, but older releases time none.
    cut = None if "durationMs" in stats else _why_cut_short(results, planned, config.get("tests"))
    declared = Declared(
        planned=planned,
        unfinished=why_unfinished(len(results), planned) or cut,
        better=dict.fromkeys(metrics, "higher"),
    )
    model = rows[MODEL][0] if len(systems) == 1 else ""
    return Source(str(file.path), rows, Log(model, _TASK, "testIdx", metrics), declared=declared)


def _why_cut_short(results: list[Json], counted: int | None, tests: Any) -> str | None:
    """promptfoo gives no status, and its totals count only what had been saved when it stopped."""
    if fatal := next((status for status in map(_http_status, results) if status in _FATAL), None):
        return f"it was given up when a provider answered {fatal}"
    reached = len({result["testIdx"] for result in results})
    if isinstance(tests, list) and reached < len(tests):
        return f"it has {reached:,} of {len(tests):,} tests"
    if counted and counted < len(results):
        return f"it has totals for only {counted:,} of its {len(results):,} results"
    return None


def _http_status(result: Json) -> Any:
    metadata = (result.get("response") or {}).get("metadata") or {}
    return (metadata.get("http") or {}).get("status")


def _records(results: list[Json], systems: dict[int, str]) -> list[Json]:
    """promptfoo numbers each `--repeat` of a test as a test of its own. Here they share one number."""
    tests = {result["testIdx"]: _test(result) for result in results}
    distinct = dict.fromkeys(tests[index] for index in sorted(tests))
    numbers = {test: number for number, test in enumerate(distinct)}
    repeats: Counter[tuple[int, int]] = Counter()
    records = []
    for result in results:
        system, test = result["promptIdx"], tests[result["testIdx"]]
        repeats[system, numbers[test]] += 1
        metadata = (result.get("testCase") or {}).get("metadata") or {}
        records.append(
            {
                MODEL: systems[system],
                TASK: _TASK,
                "provider": _provider(result),
                "prompt": _prompt(result),
                "testIdx": numbers[test],
                EPOCH: repeats[system, numbers[test]],
                QUESTION_HASH: test[0],
                "metadata": metadata,
                **_scores(result),
            }
        )
    return records


def _test(result: Json) -> tuple[str, str | None]:
    """A hash of what is asked and of what is expected; and the description."""
    case = result.get("testCase") or {}
    given = case.get("vars") or result.get("vars") or {}
    expected = [(check.get("type"), check.get("value")) for check in case.get("assert") or ()]
    return digest([given, expected]), case.get("description")


def _scores(result: Json) -> Json:
    """promptfoo gives 0 when the provider or a grading model fails. Here there is no score."""
    grading = result.get("gradingResult")
    failed = result.get("failureReason") == _ERROR or (result.get("error") and not grading)
    if failed or _grader_failed(grading or {}):
        return {"success": None, "score": None}
    named = {_NAMED + name: score for name, score in ((grading or {}).get("namedScores") or {}).items()}
    costs = {name: result.get(name) for name in ("latencyMs", "cost")}
    return {"success": result["success"], "score": result["score"], **named, **costs}


def _grader_failed(grading: Json) -> bool:
    parts = grading.get("componentResults") or ()
    return bool((grading.get("metadata") or {}).get("graderError")) or any(map(_grader_failed, parts))


def _system_names(results: list[Json]) -> dict[int, str]:
    """By the number of promptfoo's column: the provider, the prompt or both, whichever tells them apart."""
    columns = {result["promptIdx"]: (_provider(result), _prompt(result)) for result in results}
    for parts in (slice(1), slice(1, 2), slice(2)):
        names = {index: " / ".join(column[parts]) for index, column in columns.items()}
        if len(set(names.values())) == len(names):
            return names
    return {index: f"{name} ({index + 1})" for index, name in names.items()}


def _provider(result: Json) -> str:
    return str(result["provider"].get("label") or result["provider"]["id"])


def _prompt(result: Json) -> str:
    return str((result.get("prompt") or {}).get("label") or "")


READER = Reader((JSON, *JSON_LINES), _read, _recognises)
