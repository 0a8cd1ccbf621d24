"""The manual's examples run, its commands exist, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

import antehoc
from antehoc.cli.main import COMMANDS, command_for
from antehoc.plan.budget import Budget
from antehoc.plan.plan import Plan
from antehoc.plan.stage import Slurm, Stage

ROOT = Path(__file__).parents[1]
PAGES = {
    str(page.relative_to(ROOT)): page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
BLOCK = re.compile(r"^(<!-- not run.*\n)?```(\w*)(?: title=(\S+))?\n((?s:.*?))^```", re.MULTILINE)


def blocks(page, *languages):
    found = BLOCK.findall(PAGES[page].read_text())
    return [
        (language, title, body)
        for skipped, language, title, body in found
        if not skipped and language in languages
    ]


def shell(line, folder):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "COLUMNS": "80", "VIRTUAL_ENV": sys.prefix}
    done = subprocess.run(line, shell=True, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def steady(output):
    """Output without what differs from run to run: hashes and dates."""
    return re.sub(r"[0-9a-f]{64}|\d{4}-\d\d-\d\d", "", output).split()


def check_session(body, folder):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", body, re.MULTILINE):
        if command.startswith("cd "):
            folder /= command.removeprefix("cd ")
        else:
            assert steady(shell(command, folder)) == steady(shown)


def follow(page, folder):
    """Write a page's files and run its commands, in order."""
    for language, title, body in blocks(page, "python", "toml", "latex", "console", "sh"):
        if title:
            (folder / title).parent.mkdir(parents=True, exist_ok=True)
            (folder / title).write_text(body)
        elif language == "console":
            check_session(body, folder)
        else:
            shell(f"set -e\n{body}", folder)


def test_tutorial_prints_what_it_shows(tmp_path):
    follow("docs/tutorial.md", tmp_path)
    assert "post hoc" in (tmp_path / "report.html").read_text().lower()


@pytest.mark.parametrize("guide", ["choosing", "release"])
def test_guides_print_what_they_show(guide, tmp_path, monkeypatch):
    monkeypatch.delenv("GITHUB_STEP_SUMMARY", raising=False)
    follow(f"docs/guides/{guide}.md", tmp_path)


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="needs LaTeX")
def test_paper_guide_ends_in_a_paper_with_the_records_numbers(tmp_path, monkeypatch):
    monkeypatch.setenv("ANTEHOC_KEYS", str(tmp_path / "keys"))
    follow("docs/guides/paper.md", tmp_path)
    gain = antehoc.Study(tmp_path / "study/record.zip").status().contrasts["gain[adapter, news]"]
    assert f"raised accuracy by {gain.value:.3f}" in shell("pdftotext paper/main.pdf -", tmp_path)


@pytest.mark.parametrize("page", ["README.md", "docs/compare.md"])
def test_commands_print_what_the_page_shows(page):
    assert blocks(page, "console")
    for _, _, body in blocks(page, "console"):
        check_session(body, ROOT)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(not title for _, title, _ in blocks(page, "python"))]
)
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for _, _, body in blocks(page, "python"):
        exec(compile(body, page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_their_options_exist(page):
    for _, language, _, body in BLOCK.findall(PAGES[page].read_text()):
        lines = re.findall(r"(?:^|\$ |&& )antehoc ([^&|>\n]+)", body.replace("\\\n", ""), re.MULTILINE)
        for name, *arguments in (
            shlex.split(line, comments=True) for line in lines if language in ("sh", "console")
        ):
            app = typer.Typer()
            app.command()(command_for(name))
            typer.main.get_command(app).make_context(name, arguments)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", PAGES[page].read_text())
    ):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_references_name_every_key_command_and_python_name():
    keys = [
        field.alias or name
        for model in (Plan, Stage, Slurm, Budget)
        for name, field in model.model_fields.items()
    ]
    for page, names in (("plan", keys), ("commands", COMMANDS), ("python", antehoc.__all__)):
        text = PAGES[f"docs/{page}.md"].read_text()
        assert [name for name in names if not re.search(rf"`\[*{name}\b", text)] == []
