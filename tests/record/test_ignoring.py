import random
import subprocess

import pytest

from antehoc.record.ignoring import git_ignored, walk

NAMES = ["a", "ab", "a.csv", "b.csv"]
PATTERNS = [
    "*.csv",
    "a.csv",
    "/a.csv",
    "a",
    "a/",
    "/ab",
    "a*",
    "*",
    "*/",
    "a/*",
    "a/*.csv",
    "**/b.csv",
    "a/**",
]


@pytest.mark.parametrize("seed", range(40))
def test_folder_freezes_the_same_files_in_and_out_of_git(tmp_path, seed):
    luck, folders = random.Random(seed), ["", "a/", "ab/", "a/a/", "a/ab/", "ab/a/"]
    for folder in folders:
        (tmp_path / folder).mkdir(exist_ok=True)
        rules = [luck.choice(["", "!"]) + luck.choice(PATTERNS) for _ in range(luck.randint(0, 3))]
        (tmp_path / folder / ".gitignore").write_text("\n".join(rules))
    for name in {folder + name for folder in folders for name in NAMES} - {each[:-1] for each in folders}:
        (tmp_path / name).touch()
    outside = sorted(walk(tmp_path, git_ignored(tmp_path)))
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    listed = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], cwd=tmp_path, text=True)
    expected = sorted(name for name in listed.split() if not name.endswith(".gitignore"))
    assert outside == expected == sorted(walk(tmp_path, git_ignored(tmp_path)))
