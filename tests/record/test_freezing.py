import hashlib
import os
import shutil
import subprocess
import sys

import pytest

from antehoc import InputError, RefusedError, Study

TOKEN = "hf_" + "aB3" * 12


def git(folder, *arguments):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.org"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def recorded(study):
    return b"".join(path.read_bytes() for path in study.paths.record.rglob("*") if path.is_file())


def test_digest_is_the_hash_of_the_stored_plan_and_check_predicts_it(study):
    made = study()
    digest = made.check().digest
    assert made.freeze(digest=digest, by="lab").digest == digest == made.check().digest
    assert hashlib.sha256((made.paths.record / "v1/frozen.json").read_bytes()).hexdigest() == digest


def test_freezing_is_refused_if_the_files_no_longer_give_the_approved_digest(study, edit):
    made = study()
    digest = made.check().digest
    edit(made.folder / "score.py", "0.5", "0.6")
    with pytest.raises(RefusedError, match="not the approved"):
        made.freeze(digest=digest)
    assert not made.paths.record.exists()


def test_pilot_is_read_as_the_real_table_will_be(study):
    made = study(after='[rehearsal]\npilot = "pilot.csv"', files={"pilot.csv": "arm,item,Score\n3.10,1,2"})
    assert made.pilot_rows().to_dicts()[0].items() >= {"arm": "3.10", "score": 2}.items()


def test_freezing_twice_points_to_amend(study, cli):
    made = study()
    made.freeze()
    answer = cli("freeze", made.folder)
    assert (answer.code, "amend" in answer.err) == (1, True)


@pytest.mark.parametrize("repository", ["none", "own", "ignoring the study"])
def test_what_is_copied_what_is_hashed_and_what_is_left_out(study, tmp_path, repository):
    (tmp_path / "outside.txt").write_text("outside")
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/code.py").write_text("x = 1")
    files = {
        ".gitignore": "data/\nlocal.yaml\ntrain.env",
        "data/named.txt": "1",
        "data/other.txt": "2",
        "notes.md": "",
        "sub/a.yaml": "a",
        "answers.json": "[]",
        "local.yaml": "",
        "train.env": f"HF_TOKEN={TOKEN}\nRATE=0.1",
        "run.log": "",
    }
    files |= {
        "big.py": "x" * (2**20 + 1),
        ".env": f"HF_TOKEN={TOKEN}",
        "id_ed25519": "k",
        "sub/secrets.toml": 'password = "short"',
        "env/pyvenv.cfg": "",
        ".plan.toml.swp": "ann@host",
        "score.py~": "",
        ".idea/workspace.xml": "",
        "nohup.out": "",
    }
    made = study(
        'ignore = ["*.md"]\nfreeze = ["../lib"]\n[params]\ndata = "data/named.txt"\nfar = "../outside.txt"',
        files=files,
    )
    (made.folder / "link.py").symlink_to(tmp_path / "outside.txt")
    if repository != "none":
        git(made.folder if repository == "own" else tmp_path, "init")
        (tmp_path / ".gitignore").write_text("study/\n")
    checked = made.check()
    assert checked.copied == ("plan.toml", "score.py", "sub/a.yaml")
    assert checked.hashed == (
        *("../lib/code.py", "../outside.txt", "answers.json", "big.py", "data/named.txt", "id_ed25519"),
        *("link.py", "local.yaml", "sub/secrets.toml", "train.env"),
    )
    assert any("git would ignore" in note for note in checked.notes) == (repository == "ignoring the study")


@pytest.mark.parametrize(
    "line",
    [
        f'login("{TOKEN}")',
        "-----BEGIN OPENSSH PRIVATE" + " KEY-----",
        "WANDB_API_KEY=" + "1f" * 20,
        "url = 'https://ann:" + "s3cretpass@example.org/x'",
        "key: sk-" + "proj-" + "a1" * 20,
        'db_password = "hunter2"',
        "stripe = 'sk_live_" + "a1B" * 8 + "'",
    ],
)
def test_file_with_a_credential_is_hashed_and_a_plan_with_one_is_refused(study, line):
    checked = study(files={"settings.yaml": f"first\n{line}\n"}).check()
    assert checked.hashed == ("settings.yaml",)
    assert any('credential: "settings.yaml"' in note for note in checked.notes)
    made = study(f"# first\n# {line}")
    with pytest.raises(RefusedError, match=r"plan\.toml, line 2: holds an access token"):
        made.freeze()
    assert not made.paths.record.exists()


def test_ordinary_code_is_not_taken_for_a_token(study):
    code = 'token = os.environ["HF_TOKEN"]\npad_token = tok.eos_token\nname = "sk-learn-baseline-2024-run"'
    code += '\neos_token = "</s>"\nlabel_key = "gold"\nsecret = get("secret")\napi_key = "EMPTY"'
    assert "code.py" in study(files={"code.py": code}).check().copied


def test_record_holds_no_secret_answer_or_absolute_path(study, monkeypatch):
    monkeypatch.setenv("MY_SETTING", "from-the-environment")
    made = study(files={".env": f"HF_TOKEN={TOKEN}"})
    (made.folder / ".gitignore").write_text("score.py")
    made.freeze()
    made.run()
    for private in (TOKEN, "a private answer", str(made.folder.parent), "from-the-environment"):
        assert private.encode() not in recorded(made)


def test_results_beside_the_study_are_recorded_by_their_relative_path(study, edit):
    made = study(scoring="", files={"../runs/a.csv": "item,score"})
    edit(made.paths.plan, 'from = "score"', 'files = "../runs/{arm}.csv"')
    assert made.freeze().results_existed == ("../runs/a.csv",)
    assert str(made.folder.parent).encode() not in recorded(made)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_file_name_that_is_not_utf8_still_audits(study):
    name = os.fsdecode("café.txt".encode("latin-1"))
    made = study('[[stage]]\nname = "copy"\nrun = "sh -c \'cp *.txt $0\' {out}"', files={name: "x"})
    made.freeze()
    made.run()
    assert (made.audit().problems, (made.paths.work / "copy" / name).exists()) == ((), True)


def test_only_the_pools_own_files_are_left_unfrozen(study):
    files = {"pool": 'wall = "1h"', "pool.spent": "3", "pooling.py": ""}
    checked = study('[budget]\npool = { file = "pool" }', files=files).check()
    assert checked.copied == ("plan.toml", "pooling.py", "score.py")


def test_installed_package_that_a_call_names_is_frozen(study, tmp_path, monkeypatch):
    (tmp_path / "site/lab").mkdir(parents=True)
    (tmp_path / "site/lab/__init__.py").write_text("def main(context): pass\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    made = study('[[stage]]\nname = "first"\ncall = "lab:main"')
    made.freeze()
    (tmp_path / "site/lab/__init__.py").write_text("def main(context): return\n")
    with pytest.raises(RefusedError, match=r"package:lab/__init__\.py was changed"):
        made.run()


def test_someone_elses_work_folder_is_left_alone(study):
    made = study(files={"work/thesis.tex": "mine"})
    with pytest.raises(InputError, match="move it away"):
        made.freeze()
    assert [path.name for path in made.paths.work.iterdir()] == ["thesis.tex"]


def test_study_audits_after_being_zipped_or_cloned_with_autocrlf(study, tmp_path):
    made = study()
    made.freeze()
    head = made.run().head
    shutil.unpack_archive(shutil.make_archive(tmp_path / "z", "zip", made.folder), tmp_path / "un zipped é")
    git(made.folder, "init")
    (made.folder / ".gitignore").write_text("*.jsonl\n*.csv\nenvironments/\n")
    git(made.folder, "add", ".")
    git(made.folder, "commit", "-m", "Study")
    git(tmp_path, "-c", "core.autocrlf=true", "clone", "study", "clone")
    for name, absent in (("un zipped é", False), ("clone", True)):
        found = Study(tmp_path / name).audit(head=head)
        assert (found.problems, bool(found.not_checked)) == ((), absent)
        assert Study(tmp_path / name).run().verdicts["primary"].label == "SUPERIOR"


def test_ignore_frees_a_named_file_only_by_its_exact_name(study):
    plan = 'ignore = ["data/", "log.txt"]\n[params]\ntest = "data/test.csv"\nlog = "log.txt"'
    files = {
        "data/test.csv": "1",
        "data/other.csv": "2",
        "log.txt": "",
        "sub/.gitignore": "*.txt",
        "sub/a.txt": "",
    }
    checked = study(plan + '\n[[stage]]\nname = "x"\nrun = "ls sub"', files=files).check()
    assert (checked.copied, checked.hashed) == (("plan.toml", "score.py"), ("data/test.csv",))
    assert any('the folder "sub", which is not frozen' in note for note in checked.notes)


def test_check_names_the_code_that_git_keeps_from_being_frozen(study):
    files = dict.fromkeys(("lib/model.py", "local.py", "old/a.py", "data/x.csv"), "")
    files[".gitignore"] = "lib/\nlocal.py\nold/\ndata/\nscore.py"
    notes = study('ignore = ["old/"]', files=files).check().notes
    assert [note for note in notes if "git" in note] == [
        'Not frozen, as git ignores it: "lib/model.py". If a stage uses it, see `freeze`.'
    ]


@pytest.mark.parametrize(("env", "noted"), [("", True), ('env = { SEED = "{seed}" }', False)])
def test_check_notices_a_matrix_value_that_the_command_never_gets(study, edit, env, noted):
    made = study(after=env)
    edit(made.paths.plan, '["a", "b"]', '["a", "b"], seed = [1, 2]')
    assert any('does not pass "seed"' in note for note in made.check().notes) == noted
