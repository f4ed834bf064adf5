"""A reader who knows the policy and the distribution, and so can simulate releases and learn from them.

Boosted trees learn the secret's expected rank. But the likeliest value is often elsewhere, so a small neural
network learns each guess's chance to hit. Trials that neither has seen settle when to believe which.
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

TOLERANCE = 0.1
_BANDS, _GUESSES = 5, 48
_SHARP = 0.7
"""Where the trees alone hit so often, the network's guesses are too far apart to help."""


class Problem(NamedTuple):
    """Each array has a value for each trial."""

    secret: np.ndarray
    views: list[list[np.ndarray]]
    """The same clues from each roster or KPI that shows the secret. The first clue estimates it."""
    extras: tuple[np.ndarray, ...] = ()
    """Clues that belong to no one view. The first is an estimate here too."""


def guessing(secret):
    """The share of the trials that the best fixed guess hits."""
    learn, _, test = _parts(len(secret))
    factor, _ = _best_factor(np.ones(len(learn)), secret[learn])
    return _hits(factor, secret[test]).mean()


def reading(problem):
    """The share of unseen trials that the reader hits."""
    secret, views = problem.secret, np.array(problem.views, np.float32).transpose(0, 2, 1)
    learn, settle, test = _parts(len(secret))
    grid = np.unique(np.quantile(secret[learn], (np.arange(_GUESSES) + 0.5) / _GUESSES, method="nearest"))
    hit = _hits(grid, secret[learn, None])
    if len(grid) == 1:
        return _hits(grid, secret[test]).mean()

    clues, options = [views[0], *problem.extras], [np.ones(len(secret)), views[0, :, 0], *problem.extras[:1]]
    if len(views) > 1:
        # Independent views multiply their odds, which neither learner finds by itself.
        scaled = _normal(views.reshape(-1, views.shape[2])).reshape(views.shape)
        alone, prior = _network(scaled[learn % len(views), learn], hit), np.log(hit.mean(axis=0))
        evidence = prior + sum(np.log(alone.predict_proba(view) + 1e-4) - prior for view in scaled)
        likeliest, mean = grid[evidence.argmax(axis=1)], _mean(views)
        clues += [mean, likeliest, (evidence - evidence.max(axis=1, keepdims=True))[:, 1::4]]
        options += [mean[:, 0], likeliest]
    clues = np.column_stack(clues)
    clues[:, np.isnan(clues[learn]).all(axis=0)] = 0  # always withheld, which the trees cannot take

    rank = _trees(clues[learn], ndtri(rankdata(secret[learn]) / (len(learn) + 1))).predict(clues)
    expected = np.interp(ndtr(rank), np.linspace(0, 1, len(learn)), np.sort(secret[learn]))
    options = [np.where(np.isnan(option), expected, option) for option in (expected, *options)]
    hits = _settle(expected, options, rank, secret, settle)
    if hits[settle].mean() < _SHARP:
        scaled = _normal(np.column_stack([clues, rank]))
        likeliest = grid[_network(scaled[learn], hit).predict_proba(scaled).argmax(axis=1)]
        hits = _settle(likeliest, options, rank, secret, settle)
    return hits[test].mean()


def _parts(trials):
    return np.split(np.arange(trials), [6 * trials // 10, 3 * trials // 4])


def _trees(clues, ranks):
    return HistGradientBoostingRegressor(
        max_iter=60, learning_rate=0.15, max_features=0.5, early_stopping=False, random_state=0
    ).fit(clues, ranks)


def _network(clues, hit):
    network = MLPClassifier((64, 48), max_iter=12, batch_size=256, learning_rate_init=0.004, random_state=0)
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        return network.fit(clues, hit)


def _settle(guesses, options, rank, secret, settle):
    """Which trials are hit. In a band of expected ranks, a multiple of an option may replace the guesses."""
    bands = np.digitize(rank, np.quantile(rank[settle], np.arange(1, _BANDS) / _BANDS))
    for band in np.unique(bands[settle]):
        known = settle[bands[settle] == band]
        tried = [(*_best_factor(option[known], secret[known]), option) for option in options]
        factor, rate, option = max(tried, key=lambda each: each[1])
        # The best of many tries looks better than it is, by about two standard errors.
        if rate - 2 * np.sqrt(rate * (1 - rate) / len(known)) > _hits(guesses, secret)[known].mean():
            guesses = np.where(bands == band, factor * option, guesses)
    return _hits(guesses, secret)


def _best_factor(estimates, secret):
    ratios = np.divide(secret, estimates, out=np.ones(len(secret)), where=estimates != 0)
    factors = np.quantile(ratios, np.linspace(0.01, 0.99, 60), method="nearest")
    rates = _hits(factors[:, None] * estimates, secret).mean(axis=1)
    return factors[rates.argmax()], rates.max()


def _hits(guesses, secret):
    return np.abs(guesses - secret) <= TOLERANCE * np.abs(secret)


def _normal(clues):
    """Each clue about normal, whatever its unit and tails. A withheld one is zero."""
    levels = np.linspace(0.002, 0.998, 33)
    scaled = np.zeros(clues.shape, np.float32)
    for index, clue in enumerate(clues.T):
        if len(shown := clue[::7][~np.isnan(clue[::7])]):
            scaled[:, index] = np.interp(clue, np.quantile(shown, levels), ndtri(levels))
    return np.nan_to_num(scaled)


def _mean(views):
    """Of the views that are not withheld."""
    shown = (~np.isnan(views)).sum(axis=0)
    return np.nansum(views, axis=0) / np.where(shown, shown, np.nan)
