"""Strengths from pairwise votes (Bradley and Terry 1952): i beats j with odds exp(θᵢ − θⱼ).

A tie is half a win for each side. The covariance of θ is the jackknife's over clusters of votes, each left
out by one Newton step, and no variance is less than independent votes would give.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, stdtr, stdtrit

from antehoc.stats.arrays import Codes, Floats
from antehoc.stats.request import UndefinedError

_MOST_STEPS = 200
_MOST_LEFT_OUT = 200  # among more clusters than this, one hardly changes the curvature


@dataclass(frozen=True, eq=False)
class Votes:
    """One entry a vote. Systems and clusters are numbered from 0."""

    left: Codes
    right: Codes
    won: Floats
    """The left side's share of the win: 1, 0.5 or 0."""
    cluster: Codes | None = None

    @property
    def systems(self) -> int:
        return int(max(self.left.max(), self.right.max())) + 1

    def table(self, of_left: Floats, of_right: Floats) -> Floats:
        """Sums for each system against each other, of what it gets on the left and on the right."""
        count = self.systems

        def sums(weights: Floats) -> Floats:
            flat = np.bincount(self.left * count + self.right, weights, count * count)
            return flat.astype(float).reshape(count, count)

        return sums(of_left) + sums(of_right).T

    def leagues(self) -> Codes:
        """For each system, the group with which a chain of votes links it."""
        once = np.ones(len(self.won))
        return connected_components(self.table(once, once), directed=False)[1]


@dataclass(frozen=True, eq=False)
class Strengths:
    """Log-strengths that sum to 0, with what their intervals and tests need."""

    theta: Floats
    covariances: tuple[Floats, ...]
    """Estimates of θ's covariance. A variance is the largest that any gives."""
    freedom: Floats
    """For each system, the degrees of freedom of the clusters that it was seen in."""
    smoothed: bool
    """Some group won or lost every vote against the rest, so each system was given one tie more."""

    @classmethod
    def of(cls, votes: Votes) -> Self:
        """The votes must link all the systems."""
        wins = votes.table(votes.won, 1 - votes.won)
        if smoothed := connected_components(wins, connection="strong")[0] > 1:
            met = wins + wins.T > 0
            share = met / met.sum(axis=1, keepdims=True)
            wins = wins + (share + share.T) / 4
        theta = _maximum_likelihood(wins)
        chance = expit(theta[votes.left] - theta[votes.right])
        residuals, curvature = votes.won - chance, _curvature(wins + wins.T, theta)
        # Ties make votes vary less than wins and losses would.
        dispersion = min(1.0, (residuals @ residuals + len(theta) / 4) / (chance @ (1 - chance)))
        independent = dispersion * _inverse(curvature)
        cluster = np.arange(len(chance)) if votes.cluster is None else votes.cluster
        if cluster.max() == 0:
            raise UndefinedError("one cluster of votes cannot show how clusters vary")
        clustered = _jackknife(votes, cluster, residuals, chance * (1 - chance), curvature)
        return cls(theta, (independent, clustered), _freedom(votes, cluster), bool(smoothed))

    def ends(self, level: float) -> tuple[Floats, Floats]:
        errors = np.sqrt(np.max([np.diag(each) for each in self.covariances], axis=0))
        reach = stdtrit(self.freedom, (1 + level) / 2) * errors
        return self.theta - reach, self.theta + reach

    def p_values(self) -> Floats:
        """(systems, systems): one-sided, for "the row is stronger than the column"."""
        variances = np.max([np.diag(v)[:, None] + np.diag(v) - 2 * v for v in self.covariances], axis=0)
        np.fill_diagonal(variances, 1)
        t = (self.theta[:, None] - self.theta) / np.sqrt(variances)
        return np.where(t > 0, stdtr(np.minimum.outer(self.freedom, self.freedom), -t), 1.0)


def _maximum_likelihood(wins: Floats) -> Floats:
    """Newton's method. No step moves a strength by more than 1, which keeps it from overshooting."""
    games, theta = wins + wins.T, np.zeros(len(wins))
    for _ in range(_MOST_STEPS):
        slope = (wins - games * expit(theta[:, None] - theta)).sum(axis=1)
        step = np.linalg.solve(_curvature(games, theta) + 1 / len(theta), slope)
        if (size := np.abs(step).max()) < 1e-10:
            return theta - theta.mean()
        theta += step / max(1.0, size)
    raise UndefinedError("the strengths do not settle")


def _curvature(games: Floats, theta: Floats) -> Floats:
    gaps = theta[:, None] - theta
    return _laplacian(games * expit(gaps) * expit(-gaps))


def _laplacian(weights: Floats) -> Floats:
    return np.diag(weights.sum(axis=1)) - weights


def _inverse(curvature: Floats) -> Floats:
    """Among vectors that sum to 0."""
    return np.linalg.inv(curvature + 1 / len(curvature)) - 1 / len(curvature)


def _jackknife(votes: Votes, cluster: Codes, residuals: Floats, weights: Floats, curvature: Floats) -> Floats:
    slopes = _by_cluster(votes, cluster, residuals, -residuals).tocsr()
    count, inverse = slopes.shape[0], _inverse(curvature)
    if count > _MOST_LEFT_OUT:
        return inverse @ (slopes.T @ slopes).toarray() @ inverse * count / (count - 1)
    moves = []
    for at, slope in enumerate(slopes.toarray()):
        own = np.where(cluster == at, weights, 0)
        # The rest of the votes may leave a system unlinked. A hundredth of the cluster stays, to hold it.
        rest = curvature - 0.99 * _laplacian(votes.table(own, own))
        moves.append(np.linalg.solve(rest + 1 / len(rest), slope))
    return np.array(moves).T @ np.array(moves) * (count - 1) / count


def _by_cluster(votes: Votes, cluster: Codes, of_left: Floats, of_right: Floats) -> coo_array:
    """(clusters, systems)."""
    places = np.tile(cluster, 2), np.concatenate([votes.left, votes.right])
    return coo_array((np.concatenate([of_left, of_right]), places))


def _freedom(votes: Votes, cluster: Codes) -> Floats:
    """Kish's count of the clusters that each system was seen in, less 1."""
    once = np.ones(len(cluster))
    seen = _by_cluster(votes, cluster, once, once).tocsr()
    return np.maximum(seen.sum(axis=0) ** 2 / (seen * seen).sum(axis=0) - 1, 1)
