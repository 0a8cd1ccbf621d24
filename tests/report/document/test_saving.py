from xml.etree import ElementTree

import pytest

from antehoc import InputError


def test_the_name_gives_the_format(decided, tmp_path):
    assert decided.report(tmp_path / "new folder" / "é.MD").read_text("utf-8").startswith("# Does b beat a?")
    assert decided.report(tmp_path).read_text("utf-8").startswith("<!doctype html>")


@pytest.mark.parametrize(
    ("name", "format", "message"),
    [
        ("plan.toml", None, "must end in .html, .md or .tex"),
        ("out.html", "md", "end the name in .md"),
        (None, "pdf", 'there is no format "pdf"'),
        ("record/report.html", None, "fails the audit"),
        ("work/score/arm=a/report.html", None, "fails the audit"),
    ],
)
def test_a_place_that_will_not_do_is_refused(decided, name, format, message):
    with pytest.raises(InputError, match=message):
        decided.report(name and decided.folder / name, format)
    assert decided.audit().ok


def test_someone_elses_file_is_left_alone(decided):
    (path := decided.folder / "report.md").write_text("My notes")
    with pytest.raises(InputError, match="antehoc did not write it"):
        decided.report(format="md")
    assert path.read_text() == "My notes"


def test_an_edited_report_is_left_alone_but_new_line_ends_are_no_edit(decided, edit):
    path = decided.report(format="md")
    fresh = path.read_bytes()
    path.write_bytes(fresh.replace(b"\n", b"\r\n"))
    assert decided.report(format="md").read_bytes() == fresh
    edit(path, "## Rules", "## Our rules")
    with pytest.raises(InputError, match="edited since"):
        decided.report(format="md")
    assert "## Our rules" in path.read_text("utf-8")


def test_a_link_is_not_followed(decided, tmp_path):
    (decided.folder / "report.html").symlink_to(tmp_path / "elsewhere.html")
    with pytest.raises(InputError, match="exists"):
        decided.report()
    assert not (tmp_path / "elsewhere.html").exists()


def test_a_report_that_was_frozen_is_left_alone(decided):
    path = decided.report(decided.folder / "first.html")
    decided.amend("Keep the first report")
    with pytest.raises(InputError, match="frozen files"):
        decided.report(path)
    assert decided.audit().ok


def test_figures_are_svg_files_that_the_markdown_links_to(decided, cli):
    answer = cli(
        "report", decided.folder, "--format", "md", "--figures", decided.folder / "my figures", "--json"
    )
    assert [name.rpartition("/")[2] for name in answer.json["figures"]] == [
        "01-gain-interval.svg",
        "02-gain-by-unit.svg",
    ]
    assert "(my%20figures/01-gain-interval.svg)" in (decided.folder / "report.md").read_text("utf-8")
    root = ElementTree.parse(answer.json["figures"][0]).getroot()
    assert root.tag == "{http://www.w3.org/2000/svg}svg"
    assert "margin −0.1 to 0.1" in root.itertext()


def test_nothing_is_written_if_one_figure_is_in_the_way(decided, tmp_path):
    (tmp_path / "02-gain-by-unit.svg").write_text("<svg/>")
    with pytest.raises(InputError, match="02-gain-by-unit"):
        decided.report(figures=tmp_path)
    assert [path.name for path in tmp_path.glob("*.svg")] == ["02-gain-by-unit.svg"]
    assert not (decided.folder / "report.html").exists()
