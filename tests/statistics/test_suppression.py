"""Plays the reader who has the table, the table without groups, and linear algebra."""

import random

import numpy as np
import pandas
import pytest
from scipy.linalg import null_space

import icdseq

CAUSES = pandas.DataFrame({"ranges": ["C00-C97", "C00-C49", "C16", "C34", "C61", "I00-I99", "I21", "J18", "X70"]})
CODES = ["C169", "C349", "C22", "C61", "C80", "I219", "I64", "J189", "X70", "R99", ""]
BELOW = 5


def invented(seed):
    rng = random.Random(seed)
    count, weights = rng.choice([3, 12, 60, 300, 1500]), [rng.random() ** 4 for _ in CODES]
    return pandas.DataFrame(
        {
            "predicted_underlying": rng.choices(CODES, weights, k=count),
            "underlying_review": rng.choices(["", "low confidence"], [4, 1], k=count),
            "sex": rng.choices([1, 2, 9], [50, 50, seed % 2], k=count),
            "area": rng.choices("abcd", [8, 4, 2, seed % 3], k=count),
        }
    )


def recoverable(true, shown, overall, column):
    """The hidden counts above 0 that follow from the shown ones, even for a reader who knows every zero."""
    causes, groups = len(overall), len(true) // len(overall)
    parents, leaves = dict(zip(overall["cause"], overall["parent"], strict=True)), overall["cause"][overall["leaf"]]

    def is_within(leaf, cause):
        return leaf == cause or (leaf in parents and is_within(parents[leaf], cause))

    tree = np.array([[is_within(leaf, cause) for leaf in leaves] for cause in overall["cause"]], float)
    cells = np.vstack([np.kron(np.eye(groups), tree), np.kron(np.ones(groups), tree)])
    values = np.append(true[column], true[column].to_numpy().reshape(groups, causes).sum(0))
    is_hidden = np.append(shown[column].isna(), overall[column].isna()) & (values > 0)
    freedom = np.abs(cells[is_hidden] @ null_space(cells[~is_hidden])).sum(1)
    return values[is_hidden][freedom < 1e-9].tolist()


@pytest.mark.parametrize("seed", range(24))
def test_no_hidden_count_can_be_worked_out(seed):
    deaths, by = invented(seed), [[], ["sex"], ["area"], ["sex", "area"]][seed // 6]
    true, shown = (icdseq.tabulate(deaths, CAUSES, by, hide_below=below) for below in (None, BELOW))
    overall = icdseq.tabulate(deaths, CAUSES, hide_below=BELOW)
    for column in "deaths", "in_review":
        assert not shown[column].between(1, BELOW - 1).any()
        assert (shown[column].fillna(true[column]) == true[column]).all()
    assert recoverable(true, shown, overall, "deaths") == []
    # A hidden row takes even a large count in review with it.
    assert min(recoverable(true, shown, overall, "in_review"), default=BELOW) >= BELOW
    assert shown["in_review"][shown["deaths"].isna() & (true["in_review"] > 0)].isna().all()


def test_the_reader_would_notice_a_count_that_is_hidden_alone():
    true = icdseq.tabulate(pandas.DataFrame({"underlying": ["J189"] * 9 + ["X70"] * 2}), CAUSES)
    naive = true.assign(deaths=true["deaths"].mask(true["deaths"] == 2))
    assert recoverable(true, naive, naive, "deaths") == [2, 2]


@pytest.mark.parametrize(
    ("counts", "shown"),
    [((2, 30, 20, 40), [30, 40]), ((2, 4, 20, 40), [20, 40]), ((1, 2, 20, 40), [40]), ((4, 4, 20, 40), [40])],
)
def test_no_more_is_hidden_than_it_takes(counts, shown):
    """Two hidden counts are not enough if they add up to a small one, or if both must be 4."""
    codes = [code for code, count in zip(["A00", "C61", "I64", "X70"], counts, strict=True) for _ in range(count)]
    population = pandas.DataFrame({"age": [0], "population": [3000]})
    table = icdseq.tabulate(pandas.DataFrame({"underlying": codes}), "chapters", hide_below=5, population=population)
    assert table["deaths"].dropna().tolist() == [sum(counts), *shown]
    assert table[table["deaths"].isna()].filter(like="rate").isna().all(axis=None)
