"""Break one thing at a time in a finished record."""

import json
import re
import shutil

import pytest

from antehoc import InputError, RefusedError, Study
from antehoc.plan.reading import parse_plan
from antehoc.record import canonical, evidence, shapes
from antehoc.record.hashing import hash_bytes
from antehoc.record.ledger import read_lines, write_line

PLAN = """
[[stage]]
name = "train"
run = "cp curve.csv facts.json {out}"
uses = []
stop = [{ when = "size > 5", reason = "too large" }]
[[stage]]
name = "converged"
gate = { curves = "train" }
[[stage]]
name = "extra"
run = "true"
when = "size > 4"
"""
CURVE = "step,val_loss\n" + "".join(f"{step},{9 - step}\n" for step in range(8))


@pytest.fixture(scope="module")
def original(write_study, tmp_path_factory, edit):
    made = write_study(
        tmp_path_factory.mktemp("tampering"), PLAN, files={"curve.csv": CURVE, "facts.json": '{"size": 3}'}
    )
    made.freeze()
    made.run()
    edit(made.paths.plan, "[-0.1, 0.1]", "[-0.2, 0.2]")
    made.amend("A wider margin")
    made.run()
    assert made.audit().problems == ()
    return made


@pytest.fixture
def copy(original, tmp_path):
    return Study(shutil.copytree(original.folder, tmp_path / "copy"))


def problems(study, **anchors):
    found = study.audit(**anchors)
    assert (found.ok, found.trust, found.verdicts) == (False, "none", {})
    return "\n".join(found.problems)


def forge(study, change=lambda event: event):
    """Rebuild the ledger with fresh hashes, as its owner could."""
    path, lines, previous, format = study.paths.record / "ledger.jsonl", [], "", 2
    for event, _ in read_lines(path.read_bytes()):
        files = {name: hash_bytes((study.paths.record / name).read_bytes()) for name in event.files}
        if event := change(event.model_copy(update={"files": files})):
            format = getattr(event, "format", format)
            line, previous = write_line(event, previous, format)
            lines.append(line)
    path.write_bytes(b"".join(lines))


def test_each_file_changed_or_deleted_is_named(copy):
    files = [path for path in copy.paths.record.rglob("*") if path.is_file()]
    assert len(files) > 12
    for path in files:
        content, name = path.read_bytes(), path.relative_to(copy.folder).as_posix()
        middle = len(content) // 2
        path.write_bytes(content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :])
        assert name in problems(copy)
        path.unlink()
        assert name in problems(copy)
        path.write_bytes(content)


def test_file_added_anywhere_is_named(copy):
    for folder in [copy.paths.record, *(path for path in copy.paths.record.rglob("*") if path.is_dir())]:
        (folder / "added.txt").touch()
        assert f"{folder.relative_to(copy.folder)}/added.txt: no event vouches" in problems(copy)
        (folder / "added.txt").unlink()


def test_each_event_changed_deleted_moved_or_doubled_is_named(copy):
    path = copy.paths.record / "ledger.jsonl"
    lines = path.read_bytes().splitlines(keepends=True)
    for at, line in enumerate(lines):
        before, after = lines[:at], lines[at + 1 :]
        changed = line.replace(b'"time":"2', b'"time":"1')
        cases = [([*before, changed, *after], at + 1), ([*before, line, line, *after], at + 2)]
        if after:
            cases += [([*before, *after], at + 1), ([*before, after[0], line, *after[1:]], at + 1)]
        for tampered, number in cases:
            path.write_bytes(b"".join(tampered))
            assert f"record/ledger.jsonl, line {number}:" in problems(copy)
    path.write_bytes(b"".join(lines[:-1]))
    assert "v2/outcome.json: no event vouches" in problems(copy)


def test_tail_cut_with_its_files_shows_only_against_the_head(copy, original):
    path = copy.paths.record / "ledger.jsonl"
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
    (copy.paths.record / "v2/outcome.json").unlink()
    assert copy.audit().state != "decided"
    assert "ends with" in problems(copy, head=original.status().head)


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        (
            "v2/outcome.json",
            '"label": "SUPERIOR"',
            '"label": "INFERIOR"',
            "verdicts.primary.label is recorded as",
        ),
        ("v2/outcome.json", '"qualifier": "substantial",', "", "verdicts.primary.qualifier was left out"),
        ("v2/outcome.json", '"rankings"', '"other"', "outcome.rankings was left out"),
        ("v2/outcome.json", '"n": 30', '"n": 31', "contrasts.gain.n is recorded as 31"),
        ("v1/tables/results.csv", "\n6,6.", "\n6,7.", "contrasts.gain.value is recorded as"),
        ("v1/gates/converged-1.json", "2.0", "200.0", "its curves say HOLD"),
        ("v1/files/score.py", "0.5", "0.7", "is not the file that was frozen"),
        ("v1/plan.json", "-0.1", "-0.3", "v1/frozen.json: is not a frozen plan"),
        ("v1/frozen.json", "curve.csv", "other.csv", "its digest is not that of the frozen plan"),
    ],
)
def test_forgery_with_fresh_hashes_does_not_recompute(copy, edit, name, old, new, message):
    edit(copy.paths.record / name, old, new)
    forge(copy)
    assert message in problems(copy)


@pytest.mark.parametrize(
    ("kind", "update", "message"),
    [
        ("frozen", {"seen": "nothing"}, "claims to have seen nothing"),
        ("finished", {"facts": {"size": 6}}, "went on after a stop rule fired"),
        ("finished", {"facts": {"size": 5}}, "was skipped, though the plan calls for it"),
        ("frozen", {"changes": ()}, "does not list a change that it makes: verdict.primary.margin"),
        ("collected", {"rows": 7}, "is said to have 7 rows, and has 60"),
        ("started", None, "it had not started"),
        ("skipped", None, "an earlier stage was open"),
        ("collected", None, "a table was missing"),
    ],
)
def test_forged_history_is_out_of_order(copy, kind, update, message):
    forge(copy, lambda event: event if event.event != kind else update and event.model_copy(update=update))
    assert message in problems(copy)


def with_second_file(study, edit, name, old, new):
    """Have the event that vouches for a file vouch, first, for an altered copy of it."""
    record = study.paths.record
    edit(shutil.copy(record / name, record / "second"), old, new)
    second = {"second": hash_bytes((record / "second").read_bytes())}
    forge(
        study,
        lambda event: (
            event.model_copy(update={"files": second | event.files}) if name in event.files else event
        ),
    )


def test_verdict_that_is_shown_is_the_one_that_was_recomputed(copy, edit):
    with_second_file(copy, edit, "v2/outcome.json", "SUPERIOR", "INFERIOR")
    assert copy.audit().verdicts["primary"].label == "SUPERIOR"


def test_rows_that_are_read_are_those_that_a_reader_finds(copy, edit):
    with_second_file(copy, edit, "v1/tables/results.csv", "digest", "digest ")
    assert "is read from another file" in problems(copy)


def test_gate_cannot_be_blamed_for_a_stop_that_it_did_not_call_for(copy):
    def hold(event):
        is_gate = event.event == "finished" and event.cell == "converged"
        return event.model_copy(update={"result": "stopped"}) if is_gate else event

    forge(copy, hold)
    assert "its curves say GO" in problems(copy)


def test_record_rebuilt_from_scratch_fails_against_what_was_published(original, write_study, tmp_path):
    published, rebuilt = original.status(), write_study(tmp_path / "rebuilt")
    rebuilt.freeze()
    rebuilt.run()
    assert rebuilt.audit().trust == "self-consistent"
    assert "the plan's digest is" in problems(rebuilt, digest=published.digest)
    assert "ends with" in problems(rebuilt, head=published.head)
    assert original.audit(digest=published.digest[:12], head=published.head).ok
    assert "was amended since" in problems(
        original, digest=original.record().history.versions[0].frozen.digest
    )
    with pytest.raises(InputError, match="at least its first 12"):
        original.audit(digest="")


@pytest.mark.parametrize("name", ["plan.toml", "work/score/arm=a/results.csv"])
def test_changed_file_beside_the_record_is_named(copy, name):
    (copy.folder / name).write_text("other")
    assert problems(copy).startswith(name)


def test_plan_that_is_a_link_is_compared_too(copy, tmp_path, edit):
    copy.paths.plan.symlink_to(shutil.move(copy.paths.plan, tmp_path / "elsewhere.toml"))
    assert copy.audit().ok
    edit(tmp_path / "elsewhere.toml", "higher", "lower")
    assert problems(copy).startswith("plan.toml: differs")


FILES = """
[results]
files = "{arm}.csv"
arm = "arm"
unit = "item"
[contrast.gain]
value = "mean(b.score) - mean(a.score)"
[verdict.primary]
preset = "equivalence"
on = "gain"
better = "higher"
margin = 0.01
"""


def with_swapped_arms(study):
    """Have the table say the opposite of its files, with an outcome and a ledger to match."""
    table, outcome = study.paths.record / "v1/tables/results.csv", study.paths.record / "v1/outcome.json"
    swapped = re.sub(
        r"(?m)(?<![^,\n])[ab](?![^,\n])", lambda arm: "ba"["ab".index(arm[0])], table.read_text()
    )
    table.write_text(swapped)
    forge(study)
    outcome.write_text(json.dumps(evidence.conclusion(study.record(), "decided")))
    forge(study)
    assert study.status().verdicts["primary"].label == "INFERIOR"
    return study


@pytest.fixture
def of_files(tmp_path):
    (tmp_path / "plan.toml").write_text(FILES)
    for arm, base in (("a", 0.5), ("b", 0.8)):
        rows = "".join(f"{item},{base + item % (5 + (arm == 'a')) / 100}\n" for item in range(20))
        (tmp_path / f"{arm}.csv").write_text("item,score\n" + rows)
    made = Study(tmp_path)
    made.freeze()
    made.run()
    return made


@pytest.mark.parametrize("sources", [None, {}, {"a.csv": "0", "gone.csv": "0"}, {"gone.csv": "0"}])
def test_table_must_hold_the_rows_of_result_files_that_are_present(of_files, sources):
    digest = of_files.status().digest
    with_swapped_arms(of_files)
    if sources is not None:
        real = of_files.record().history.sources
        claimed = {"sources": {name: real.get(name, own) for name, own in sources.items()}}
        forge(of_files, lambda event: event.model_copy(update=claimed if event.event == "collected" else {}))
    assert "results.csv: its result files give other rows" in problems(of_files, digest=digest)


def test_table_must_hold_the_rows_of_cells_that_are_present(study):
    made = study()
    made.freeze()
    made.run()
    assert "results.csv: its result files give other rows" in problems(with_swapped_arms(made))
    shutil.rmtree(made.paths.work)
    assert any("hold the rows of their result files" in each for each in made.audit().not_checked)


def test_claiming_format_1_does_not_make_forged_rows_pass(of_files, cli):
    published, record = of_files.status().digest, of_files.paths.record
    manifest = json.loads((record / "v1/frozen.json").read_text())
    older = {"plan": json.loads((record / "v1/plan.json").read_text()), "files": manifest["files"]}
    (record / "v1/frozen.json").write_text(json.dumps(older))
    claim = {"format": 1, "digest": hash_bytes((record / "v1/frozen.json").read_bytes())}
    forge(of_files, lambda event: event.model_copy(update=claim if event.event == "frozen" else {}))
    found = with_swapped_arms(of_files).audit()
    assert "format 1" in found.assurances[-1]
    assert "its result files give other rows" in found.doubts[0]
    assert cli("audit", of_files.folder, "--expect", "INFERIOR").code == 1
    assert "the plan's digest is" in problems(of_files, digest=published)


def test_results_that_the_digest_covers_cannot_be_said_to_have_come_later(of_files):
    hide = {"results_existed": ()}
    forge(of_files, lambda event: event.model_copy(update=hide if event.event == "frozen" else {}))
    assert "claims that no results existed" in problems(of_files)


def test_member_that_came_later_cannot_be_hidden(copy, monkeypatch):
    monkeypatch.delitem(shapes.OUTCOME[2]["outcome"]["verdicts"]["*"], "qualifier")
    path = copy.paths.record / "v2/outcome.json"
    document = json.loads(path.read_text())
    del document["outcome"]["verdicts"]["primary"]["qualifier"]
    path.write_text(json.dumps(document))
    forge(copy)
    assert copy.audit().verdicts["primary"].qualifier == "substantial"


def test_link_out_of_the_record_is_not_followed(copy, tmp_path):
    table = copy.paths.record / "v1/tables"
    table.symlink_to(shutil.move(table, tmp_path / "elsewhere"))
    assert "results.csv: is a link, or leads out of the record" in problems(copy)


def test_changed_verdict_is_never_shown(copy, edit):
    edit(copy.paths.record / "v2/outcome.json", "SUPERIOR", "INFERIOR")
    for show in (copy.run, copy.status):
        with pytest.raises(RefusedError, match=r"outcome\.json: was changed"):
            show()


def test_newer_format_is_refused(copy, cli):
    (copy.paths.record / "ledger.jsonl").write_text(
        json.dumps({"event": "frozen", "format": 3, "hash": ""}) + "\n"
    )
    answer = cli("audit", copy.folder)
    assert (answer.code, "has format 3" in answer.err) == (2, True)


def test_event_of_a_later_antehoc_is_not_called_damage(copy, cli):
    members = {"event": "later", "previous": copy.status().head}
    line = canonical.dumps(members | {"hash": hash_bytes(canonical.dumps(members))})
    with (copy.paths.record / "ledger.jsonl").open("ab") as ledger:
        ledger.write(line + b"\n")
    answer = cli("audit", copy.folder)
    assert (answer.code, "upgrade antehoc" in answer.err) == (2, True)


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("[-0.1, 0.1]", "[-0.5, 0.5]", "margin"),
        ('when = "size > 4"', "", "stage[2].when"),
        ("uses = []", 'uses = []\nenv = { HIDDEN = "1" }', "env.HIDDEN"),
    ],
)
def test_plan_that_people_read_must_be_the_one_that_was_frozen(
    write_study, tmp_path, monkeypatch, old, new, key
):
    study = write_study(tmp_path, PLAN, files={"curve.csv": CURVE, "facts.json": '{"size": 3}'})
    other = parse_plan(study.paths.plan.read_text().replace(old, new).encode(), "plan.toml")
    monkeypatch.setattr("antehoc.record.survey.read_plan", lambda _: other)
    study.freeze()
    found = problems(study)
    assert "v1/files/plan.toml: is not the plan that was frozen" in found
    assert key in found
