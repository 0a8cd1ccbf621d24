import shlex
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from antehoc import InputError, Study, templates
from antehoc.plan import command
from antehoc.plan.plan import Plan
from antehoc.plan.reading import read_plan
from antehoc.plan.stage import Cell


@pytest.fixture
def plan_file(tmp_path):
    return Study.create(tmp_path, "digits").paths.plan


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("hypothesis =", "hypotesis =", 'plan.toml, hypotesis: unknown key; did you mean "hypothesis"?'),
        ("title =", "Title =", 'Title: unknown key; did you mean "title"?'),
        ("matrix =", "matirx =", 'stage.train.matirx: unknown key; did you mean "matrix"?'),
        ('metric = "', 'metirc = "', 'stage.converged.gate.metirc: unknown key; did you mean "metric"?'),
        ("unit = [", "units = [", 'plan.toml, results.units: unknown key; did you mean "unit"?'),
        ("mean(shifted.", "mean(shifed.", 'contrast.gain.value: there is no arm "shifed"'),
        ('each = "train"', 'each = "trian"', 'stage.score.each: there is no earlier stage "trian"; did you'),
        (
            'from = "score"',
            'from = "scores"',
            'results.from: there is no stage "scores"; did you mean "score"?',
        ),
        ("{epochs}", "{epoch}", 'stage.train.run: nothing fills {epoch}; did you mean "epochs"?'),
        ("{epochs}", "{epochs", "a brace in"),
        ("[params]", '[budget]\nwall = "1h"\nshrink = [{skip = "train"}]\n[params]', "cannot be shrunk away"),
        ('name = "train"', 'name = "train"\nif_affordable = true', "a gate needs this stage"),
        ("[1, 2, 3, 4, 5]", "[[1, 2]]", "seed[0]: must be text, a number, or true or false"),
        ("score:main", "score.py:main", 'write it as "module:function"'),
        ("{epochs}", "{in}", "has no `each`"),
        ("{epochs}", "1 > log", "no shell runs this line"),
        ("epochs = 30", "epochs = 30\nseed = 1", "{seed} is both a matrix value and a parameter"),
        ("epochs = 30", "epochs = nan", "holds nan or inf"),
        ("epochs = 30", "epochs = 2026-01-01", "params.epochs: must be text"),
        ("epochs = 30", "epochs = 0,5", "is not valid TOML"),
        ('"equivalence"', '"equivalance"', 'did you mean "equivalence"?'),
        ("[1, 2, 3, 4, 5]", "[1, 1]", "stage.train.matrix.seed: a value is listed twice"),
        ("[1, 2, 3, 4, 5]", "3", "stage.train.matrix.seed: must be a list"),
        ('name = "score"', 'name = "Train"', 'an earlier stage is called "Train" too'),
        ('name = "score"', 'name = "../x"', "cannot be a name"),
        ('name = "converged"', 'name = "converged"\nwhen = "x"', "takes no `when`"),
        ('name = "train"', 'name = "train"\nwhen = "primary == \'SUPERIOR\'"', "cannot be known by then"),
        ("[params]", "[budget]\nwall = 2\n[params]", 'budget.wall: cannot read "2"'),
        ("[params]", '[budget]\nwall = "5ms"\n[params]', 'budget.wall: cannot read "5ms"'),
        (
            "[params]",
            '[budget]\nwall = "1h"\nshrink = [{skip = "converged"}]\n[params]',
            "cannot be shrunk away",
        ),
        ("[params]", "x = " + "[" * 5000 + "]" * 5000 + "\n[params]", "plan.toml: is n"),
    ],
    ids=lambda text: text[:20],
)
def test_mistake_is_named_with_its_key(plan_file, edit, old, new, message):
    edit(plan_file, old, new)
    with pytest.raises(InputError) as raised:
        read_plan(plan_file)
    assert message in str(raised.value)


def test_plan_saved_on_windows_reads_the_same(plan_file):
    clean = read_plan(plan_file)
    plan_file.write_bytes(b"\xef\xbb\xbf" + plan_file.read_bytes().replace(b"\n", b"\r\n"))
    assert read_plan(plan_file) == clean


@pytest.mark.parametrize("template", templates.titles())
def test_expanded_plan_reads_back_unchanged(tmp_path, template):
    expanded = Study.create(tmp_path, template).plan.model_dump(mode="json")
    assert Plan.model_validate(expanded).model_dump(mode="json") == expanded


@given(st.lists(st.text(st.characters(exclude_characters="{}\\="), min_size=1), min_size=1, max_size=4))
def test_quoted_words_come_back_as_arguments(words):
    assert command.arguments(shlex.join(["run", *words])) == ["run", *words]


@given(st.lists(st.text("aA,=/. é1", max_size=4), min_size=2, max_size=2, unique=True))
def test_different_cells_get_different_folders_below_their_stage(values):
    one, other = (Cell("stage", {"arm": value}).name for value in values)
    assert one.lower() != other.lower()
    assert one.count("/") == 1


@pytest.mark.parametrize("template", templates.titles())
def test_schema_accepts_each_template_and_refuses_a_typo(tmp_path, cli, template):
    validator = pytest.importorskip("jsonschema").Draft202012Validator(cli("schema").json)
    plan = tomllib.loads(Study.create(tmp_path, template).paths.plan.read_text())
    validator.validate(plan)
    assert not validator.is_valid(plan | {"titel": "?"})
