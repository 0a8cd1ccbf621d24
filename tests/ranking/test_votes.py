import polars as pl
import pytest

import antehoc
from antehoc import InputError

VOTES = pl.DataFrame(
    {"left": ["x"] * 40, "right": ["y"] * 40, "winner": ["left"] * 28 + ["tie"] * 4 + ["right"] * 8}
)
WON = pl.col("winner")
ARENA = VOTES.rename({"left": "model_a", "right": "model_b"})


@pytest.mark.parametrize(
    "votes",
    [
        VOTES,
        VOTES.to_dict(as_series=False),
        VOTES.rename(str.title).with_columns(pl.col("Winner").str.to_uppercase()),
        VOTES.with_columns(WON.replace({"left": "x", "right": "y", "tie": "draw"})),
        ARENA.with_columns(WON.replace({"left": "model_a", "right": "model_b", "tie": "tie (bothbad)"})),
        ARENA.with_columns(WON.replace({"left": "A", "right": "B", "tie": "both_bad"})),
        ARENA.select(
            "model_a",
            "model_b",
            winner_model_a=WON == "left",
            winner_model_b=WON == "right",
            winner_tie=WON == "tie",
        ),
        pl.concat([VOTES, pl.DataFrame({"left": "x", "right": "x", "winner": "left"})]),
    ],
)
def test_strengths_are_in_the_ratio_of_the_wins(votes):
    found = antehoc.rank(votes)
    assert [found["x"].value, found["y"].value] == pytest.approx([3**0.5, 3**-0.5])
    assert found.could_be_best == ["x"] and found.ranks.n == 40


def test_votes_on_one_prompt_count_as_one_cluster():
    votes = VOTES.with_columns(prompt=pl.int_range(40) // 10)
    assert antehoc.rank(votes).cluster == "prompt"
    assert (antehoc.rank(votes).separated, antehoc.rank(votes, cluster="none").separated) == (0, 1)


def test_votes_are_filtered_and_sliced():
    votes = VOTES.with_columns(topic=pl.Series(["early"] * 30 + ["late"] * 10))
    found = antehoc.rank(votes, by="topic")
    assert [ranks.systems[0].name for ranks in found.slices.values()] == ["x", "y"]
    assert antehoc.rank(votes, where="topic=late").ranks == found.slices["late"]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([("x", "y", "lfet")], {}, 'data row 41: the winner is "lfet"'),
        ([("x", "y", None)], {}, "--common"),
        ([("p", "q", "tie")], {}, "no vote links"),
        ([], {"metric": "winner"}, "--metric: does not apply"),
        ([], {"systems": ["x", "z"]}, 'no vote names "z"'),
    ],
)
def test_what_cannot_be_read_is_named(rows, options, message):
    with pytest.raises(InputError, match=message):
        antehoc.rank(pl.concat([VOTES, pl.DataFrame(rows, VOTES.schema, orient="row")]), **options)


def test_a_winner_that_could_be_a_side_or_a_system_is_refused():
    with pytest.raises(InputError, match="a side or a system"):
        antehoc.rank({"left": ["a", "b"], "right": ["b", "a"], "winner": ["a", "a"]})


def test_llmfao_has_the_strengths_of_evalica(shared_data):
    found = antehoc.rank(shared_data / "leaderboards/llmfao_votes.csv", cluster="prompt")
    expected = {
        "GPT 4": 2.693589,
        "Platypus-2 Instruct (70B)": 1.910389,
        "command": 1.885483,
    }  # evalica 0.4.2
    assert {each.name: each.value for each in found.systems[:3]} == pytest.approx(expected, abs=1e-6)


def test_the_command_reads_votes(cli, tmp_path):
    VOTES.write_csv(tmp_path / "votes.csv")
    answer = cli("rank", tmp_path / "votes.csv", "--higher-is-better", "--report", tmp_path / "votes.md")
    assert "x is the best." in answer.out and "x is the best." in (tmp_path / "votes.md").read_text()
