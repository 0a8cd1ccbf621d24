"""Whether an answer has the expected words, in any order."""

import polars as pl

from antehoc.extending import Metric


def same_words(answer: pl.Series, expected: pl.Series) -> pl.Series:
    return answer.str.split(" ").list.sort() == expected.str.split(" ").list.sort()


SAME_WORDS = Metric(same_words, reads="texts", better="higher", bounds=(0, 1))
