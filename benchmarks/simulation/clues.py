"""What a reader works out from releases before it asks the trees."""

from typing import NamedTuple

import numpy as np


class Seen(NamedTuple):
    """One roster's releases, over one period or several."""

    n: int
    figures: dict[str, np.ndarray]

    def __getitem__(self, name):
        return self.figures[name].mean(axis=0)

    def __contains__(self, name):
        return name in self.figures

    @property
    def sum(self):
        return self.n * self["mean"]

    @property
    def squares(self):
        return (self.n - 1) * self["stddev"]

    @property
    def jitter(self):
        """Repeated releases show the scale of their own noise, and so the outermost answers."""
        return [each.std(axis=0) for each in self.figures.values() if len(each) > 2]


def newcomer(before, after):
    """Clues to the one answer that only the second roster has."""
    names = [name for name in before.figures if name in after and name not in ("p10", "p90")]
    step, scale = after.sum - before.sum, np.sqrt(before["stddev"] + after["stddev"])
    change = after.squares - before.squares
    distance = np.sign(change) * np.sqrt(np.abs(change) * after.n / before.n)
    clues = [step, before["mean"] + distance, _over(step - before["mean"], scale), _over(change, scale**2)]
    clues += [np.full(len(step), before.n), *before.jitter[:2], *after.jitter[:2]]
    clues += [before[name] + after[name] for name in names]
    if "median" in before:
        quartiles = "q1", "median", "q3"
        width = before["q3"] + after["q3"] - before["q1"] - after["q1"]
        moves = [_over(after.n * (after[name] - before[name]), width) for name in quartiles]
        clues += [*moves, sum(moves), moves[0] + moves[1], moves[1] + moves[2]]
        best = after.n // 4 * after["best_in_class"] - before.n // 4 * before["best_in_class"]
        clues += [best, _over(best, scale), step - best]
        # In a large roster the outer tenths tell what the quartiles do in a small one.
        tails = [name if name in before else other for name, other in (("p10", "q1"), ("p90", "q3"))]
        clues += [_over(after.n * (after[name] - before[name]), width) for name in tails]
    if "highest_five" in before:
        high, low = (5 * (after[name] - before[name]) for name in ("highest_five", "lowest_five"))
        clues += [high, low, _over(high, scale), _over(low, before["median"]), step + high + best]
    if "total" in before:
        clues += [np.isnan(before["total"]), np.isnan(after["total"])]
    return clues


def largest(seen):
    """Clues to a roster's largest answer."""
    mean, deviation = seen["mean"], np.sqrt(seen["stddev"])
    clues = [mean + 0.75 * np.sqrt(seen.squares), _over(deviation, mean), np.full(len(mean), seen.n)]
    clues += [seen[name] for name in seen.figures if name not in ("p10", "p90")] + seen.jitter[:2]
    if "median" in seen:
        count, best = seen.n // 4, seen["best_in_class"]
        rest = (seen.sum - count * best) / (seen.n - count)
        # The squares that lie within the best quarter, which are mostly the largest answer's.
        within = seen.squares - count * (best - mean) ** 2 - (seen.n - count) * (rest - mean) ** 2
        within -= (seen.n - count) * (0.45 * (seen["q3"] - seen["q1"])) ** 2
        root = np.sqrt(np.maximum(within, 0))
        clues = [best + 0.85 * root, *clues, root, _over(root, best), _over(best, seen["q3"]), rest]
        clues += [seen["p90" if "p90" in seen else "q3"], best - seen["q3"]]
    if "highest_five" in seen:
        top = seen["highest_five"]
        clues += [_over(deviation, top), top + best, top - seen["q3"], 5 * top + count * best + seen.sum]
        weights = {"highest_five": 5, "best_in_class": count, "mean": seen.n}
        clues += [sum(weight * seen.figures[name].std(axis=0) for name, weight in weights.items())]
    if "total" in seen:
        beyond = seen.sum - count * best - (seen.n - count) * (seen["q1"] + seen["median"]) / 2
        clues += [beyond, clues[0] + beyond, np.isnan(seen["total"])]
    return clues


def _over(top, bottom):
    return top / np.maximum(np.abs(bottom), 1e-9)
