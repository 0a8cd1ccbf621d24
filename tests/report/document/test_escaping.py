"""Users' text stays text: in a browser, in Markdown, in SVG and in LaTeX."""

import html
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from antehoc.report.document import latex
from antehoc.report.document.blocks import Bullets, Document, Listing, Paragraph, Table, code
from antehoc.report.document.markdown import to_markdown

TITLE = "</title><script>top.ran.push(1)</script>"
ARM = "<script>top.ran.push(2)</script>"
ID = '"></text></svg><script>top.ran.push(3)</script>'
PLAN = f"""
title = '{TITLE}'
hypothesis = '{"unbroken" * 20}'

[results]
files = "rows.csv"
arm = "arm"
unit = "item"

[contrast.'{ARM}']
value = 'mean(`{ARM}`.score) - mean(a.score)'

[verdict.primary]
preset = "equivalence"
on = '{ARM}'
better = "higher"
margin = 0.1
"""
# Shows a page at a phone's width, and leaves what it found for --dump-dom.
FRAME = """<!doctype html><meta charset="utf-8"><script>
var ran = [];
function look(page) {
  document.body.textContent = JSON.stringify({
    ran, scripts: page.scripts.length, title: page.title, text: page.body.textContent,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  });
}
</script><iframe width="375" height="700" onload="look(this.contentDocument)" srcdoc="PAGE"></iframe>"""
MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
TABLE_TAGS = {"table", "thead", "tbody", "tr", "th", "td"}
awkward = st.lists(
    st.sampled_from([*"\\`*_[]()<>&|~#!-+=.:\n a1é", "<b>", "&lt;", "    ", "```", "1. ", "---"]), min_size=1
).map("".join)


@pytest.fixture
def hostile(from_rows):
    rows = {"arm": ["a"] * 3 + [ARM] * 3, "item": [ID, "x\x08", "y"] * 2, "score": [1.0, 2, 3, 2, 3.1, 4.2]}
    return from_rows(PLAN, pl.DataFrame(rows))


@pytest.fixture
def browse(tmp_path):
    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""

    def load(source):
        (frame := tmp_path / "frame.html").write_text(FRAME.replace("PAGE", html.escape(source)), "utf-8")
        options = [*(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
        done = subprocess.run(
            [chromium, *options, frame.as_uri()], capture_output=True, timeout=180, check=True
        )
        return json.loads(html.unescape(re.search("<body>(.*)</body>", done.stdout.decode(), re.DOTALL)[1]))

    return load


def test_a_title_arm_or_id_stays_text_in_a_browser_at_phone_width(hostile, browse):
    # Without the page's own ban on scripts, so that only the escaping is tested; script 0 shows they can run.
    source, bans = re.subn("<meta http-equiv[^>]*>", "", hostile.report().read_text("utf-8"))
    seen = browse(source.replace("</head>", "<script>top.ran.push(0)</script></head>"))
    assert (bans, seen["ran"], seen["scripts"]) == (1, [0], 1)
    assert seen["title"] == TITLE
    assert all(text in seen["text"] for text in (TITLE, ARM, ID))
    assert seen["overflow"] == 0


def test_they_stay_text_in_markdown_and_in_figure_files(hostile, parse, tmp_path):
    for figures in (None, tmp_path / "figures"):
        shown = parse(MARKDOWN.render(hostile.report(format="md", figures=figures).read_text("utf-8")))
        assert not shown.tags & {"script", "svg", "a"}
        assert all(text in shown.text for text in (TITLE, ARM, ID))
    drawings = [ElementTree.parse(path) for path in figures.iterdir()]
    assert len(drawings) == 2
    assert not any(element.tag.endswith("script") for drawing in drawings for element in drawing.iter())


@given(awkward)
@example("![x](//host/x.png) <https://host> [x]: y")
def test_any_text_comes_back_from_markdown_as_it_was(parse, text):
    blocks = [Paragraph(text), Bullets([text]), Table(["h", "h"], [[text, code(text)]]), Listing(text)]
    shown = parse(MARKDOWN.render(to_markdown(Document.of("kind", text, blocks, {}), {})))
    assert shown.text.split() == f"{text} kind {text} {text} h h {text} {text} {text}".split()
    assert shown.tags <= {"h1", "p", "em", "ul", "li", "code", "pre"} | TABLE_TAGS


@given(st.text("\\{}$&#^_%~a-\n", max_size=30))
def test_latex_is_left_with_no_special_character(text):
    inert = r"\\[&%$#_{}]|\\text(backslash|asciitilde|asciicircum)\{\}|\{\}|[a -]"
    assert re.fullmatch(f"({inert})*", latex.escape(text))


def test_the_latex_compiles(hostile, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not on PATH")
    tokens = MARKDOWN.parse(hostile.report(format="md").read_text("utf-8"))
    paragraph, table = (token.content for token in tokens if token.info == "latex")
    odd = latex.table("50% of $x_1^2$ & ~#", "l", ["h"], [[["[1] −2 × ≤ ≥ é"], [r"*\input{nothing}"]]])
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(
        "\n".join([preamble, paragraph, table, odd, r"\end{document}"]), "utf-8"
    )
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, done.stdout.decode(errors="replace")
