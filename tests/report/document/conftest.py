import shutil
from html.parser import HTMLParser

import pytest

from antehoc import Study


class Page(HTMLParser):
    """A page as a reader gets it: its text, and the elements that hold it."""

    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.attributes, self.rows = source, set(), [], []
        self._parts, self._row = [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        self._row = [] if tag in ("thead", "tbody") else self._row
        self.handle_data(" " if tag not in ("b", "strong", "code") else "")

    def handle_endtag(self, tag):
        if tag in ("thead", "tbody"):  # a row and its details
            self.rows.append(" ".join("".join(self._row).split()))
        if tag == "header":
            self.first_screen = self.text

    def handle_data(self, data):
        if self.lasttag != "style":
            self._parts.append(data)
            self._row.append(data)

    @property
    def text(self):
        return " ".join("".join(self._parts).split())


@pytest.fixture(scope="session")
def parse():
    return Page


@pytest.fixture(scope="session")
def page():
    """Write a study's report and read it."""
    return lambda study: Page(study.report().read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def _decided(write_study, tmp_path_factory):
    extra = """
    [contrast.level]
    value = "mean(a.score)"

    [rehearsal]
    units = 30
    effect = 0.5
    sd = 0.15
    simulations = 100

    [budget]
    wall = "10m"
    """
    study = write_study(tmp_path_factory.mktemp("decided"), before='title = "Does b beat a?"', after=extra)
    study.freeze(by="the authors")
    study.run(quiet=True)
    return study


@pytest.fixture
def decided(_decided, tmp_path):
    """A copy of a finished study in which b beats a by about 0.5, against a margin of 0.1."""
    return Study(shutil.copytree(_decided.folder, tmp_path / "study"))


@pytest.fixture
def from_rows(tmp_path):
    """Run a plan with no stages on rows that arrive after the freeze."""

    def run(plan, rows):
        folder = tmp_path / "rows"
        folder.mkdir()
        (folder / "plan.toml").write_text(plan, encoding="utf-8")
        study = Study(folder)
        study.freeze(by="the authors")
        rows.write_csv(folder / "rows.csv")
        study.run(quiet=True)
        return study

    return run
