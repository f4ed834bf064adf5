"""The release policy in plain fractions. It takes the thresholds from the product, and no logic."""

import hashlib
from collections import Counter
from fractions import Fraction
from functools import partial, reduce
from math import ceil, floor
from operator import xor
from statistics import mean, variance

from peerveil.labels import context
from peerveil.policy.results import Figures

LEVELS = {
    "p10": Fraction(1, 10),
    "q1": Fraction(1, 4),
    "median": Fraction(1, 2),
    "q3": Fraction(3, 4),
    "p90": Fraction(9, 10),
}
PROTECTED = ("mean", "stddev", *LEVELS, "best_in_class", "highest_five", "lowest_five")


def figures(kpi, answers, changed, policy):
    """`answers` are the valid ones, already rounded, and `changed` is how many of them changed."""
    x = sorted(map(Fraction, answers))
    n = len(x)
    needed = {"stddev": policy.min_answers_spread, "best_in_class": policy.min_answers_spread}
    needed |= {"p10": policy.min_answers_tails, "p90": policy.min_answers_tails}
    verdicts = _verdicts(kpi, x, changed, policy)
    exact, withheld = {}, {}
    for figure in ("mean", "stddev", *LEVELS, "best_in_class"):
        if figure == "best_in_class" and kpi.better is None:
            withheld[figure] = "no_direction"
        elif n < max(policy.min_answers, needed.get(figure, 0)):
            withheld[figure] = "too_few_answers"
        elif not verdicts["change"]:
            withheld[figure] = "too_little_change"
        elif not verdicts["variety"]:
            withheld[figure] = "too_little_variety"
        elif figure == {"higher": "q3", "lower": "q1"}.get(kpi.better) and not verdicts.get("blend", True):
            withheld[figure] = "ties"
        elif figure in LEVELS:
            i, f = divmod((n - 1) * LEVELS[figure], 1)
            exact[figure] = ((1 - f) * x[i - 1] + x[i] + x[i + 1] + f * x[i + 2]) / 3
        elif not verdicts["balance"]:
            withheld[figure] = "dominance"
        elif figure == "best_in_class":
            exact[figure] = mean(x[-(n // 4) :] if kpi.better == "higher" else x[: n // 4])
        else:
            exact[figure] = mean(x) if figure == "mean" else variance(x)
    return Figures(answers=n if n >= policy.min_answers else None, exact=exact, withheld=withheld)


def protected(kpi, answers, policy, factors, draws):
    """`factors` are the low and the high stretch, and `draws[figure]` four numbers from 0 to 1."""
    low, step = Fraction(kpi.range[0]), Fraction(1, 10**kpi.decimals)
    x = sorted((Fraction(answer) - low) / step for answer in answers)
    n, withheld = len(x), {}
    needed = dict.fromkeys(
        ("stddev", "best_in_class", "highest_five", "lowest_five"), policy.min_answers_spread
    )
    needed |= dict.fromkeys(("p10", "p90"), policy.min_answers_tails)
    for figure in PROTECTED:
        if figure == "best_in_class" and kpi.better is None:
            withheld[figure] = "no_direction"
        elif n < max(policy.min_answers, needed.get(figure, 0)):
            withheld[figure] = "too_few_answers"
        elif n - max(Counter(x).values()) < policy.min_different:
            withheld[figure] = "too_little_variety"
    due = [figure for figure in PROTECTED if figure not in withheld]
    codes = _protected_codes(x, kpi, due, factors, draws) if due else {}
    exact = {
        figure: code * step**2 if figure == "stddev" else low + code * step for figure, code in codes.items()
    }
    return Figures(answers=n if n >= policy.min_answers else None, exact=exact, withheld=withheld)


def _protected_codes(x, kpi, due, factors, draws):
    n, m = len(x), x[len(x) // 2]
    c = [min(max(answer, sum(x[2:5]) - 2 * m), sum(x[-5:-2]) - 2 * m) for answer in x]
    y = [
        *(m - Fraction(floor(16 * factors[0] * (m - answer)), 16) for answer in c[:2]),
        *c[2:-2],
        *(m + Fraction(floor(16 * factors[1] * (answer - m)), 16) for answer in c[-2:]),
    ]
    up, down, share = y[-1] - m, m - y[0], Fraction(2, 5)
    best = (y[-(n // 4) :], up) if kpi.better == "higher" else (y[: n // 4], down)
    plain = {
        "mean": (mean(y), share * (up + down) / n),
        "stddev": (variance(y), (up**2 + down**2) / (4 * (n - 1))),
        "best_in_class": (mean(best[0]), share * best[1] / (n // 4)),
        "highest_five": (mean(y[-5:]), share * up / 5),
        "lowest_five": (mean(y[:5]), share * down / 5),
    }
    quantiles = [figure for figure in LEVELS if figure in due]
    for figure in quantiles:
        i, f = divmod((n - 1) * LEVELS[figure], 1)
        smoothed = ((1 - f) * c[i - 1] + c[i] + c[i + 1] + f * c[i + 2]) / 3
        gaps = min(max(n // (10 if figure in ("p10", "p90") else 4), 5), 25)
        plain[figure] = smoothed, (c[min(i + (gaps + 1) // 2, n - 1)] - c[max(i - gaps // 2, 0)]) / 10

    codes = {}
    for figure in due:
        (value, spread), parts = plain[figure], 1 if figure in LEVELS else 16
        count = max(
            0, floor(parts * (value + spread * Fraction(7, 4) * (sum(draws[figure]) - 2)) + Fraction(1, 2))
        )
        if figure == "stddev":
            dropped = max(0, count.bit_length() - 16)
            codes[figure] = Fraction(count >> dropped << dropped, parts)
        else:
            codes[figure] = min(Fraction(count, parts), Fraction(kpi.span))
    return codes | dict(zip(quantiles, sorted(codes[figure] for figure in quantiles), strict=True))


def opened_integers(kpi, release):
    """The integers that the parties may open of one column, worked out from its release alone."""
    n, scale = release.answers or 0, 10**kpi.decimals
    codes = {figure: (value - Fraction(kpi.range[0])) * scale for figure, value in release.exact.items()}
    numerators = dict.fromkeys(release.withheld, 0)
    for figure, code in codes.items():
        if figure == "stddev":
            numerators[figure] = (n - 1) * release.exact[figure] * scale**2 + n * codes["mean"] ** 2
        elif figure in LEVELS:
            numerators[figure] = 3 * LEVELS[figure].denominator * code
        else:
            numerators[figure] = (n if figure == "mean" else n // 4) * code
    return numerators


def _verdicts(kpi, x, changed, policy):
    """The tests in order, up to the first that fails."""
    if len(x) < policy.min_answers:
        return {}
    if changed < policy.min_changed:
        return {"change": False}
    if len(x) - max(Counter(x).values()) < policy.min_different:
        return {"change": True, "variety": False}
    rest = min(map(_squared_deviations, (x[2:], x[:-2], x[1:-1])))
    balance = 100 * rest > policy.min_rest_percent * _squared_deviations(x)
    verdicts = {"change": True, "variety": True, "balance": balance}
    if balance and kpi.better and len(x) >= policy.min_answers_spread:
        worst_first = x if kpi.better == "higher" else x[::-1]
        outside_best = set(worst_first[: -(len(x) // 4)])
        last_in_quartile = worst_first[ceil((len(x) - 1) * Fraction(3, 4)) + 1]
        verdicts["blend"] = len(outside_best) > 1 or last_in_quartile in outside_best
    return verdicts


def _squared_deviations(x):
    return variance(x) * (len(x) - 1)


def draws_of(keys, period, subject, kpi, answers):
    """The factors and draws that the lasting keys give for one column, as docs/engine.md describes them."""

    drawn = partial(_drawn, keys)
    factors = [*map(_factor, drawn(2, "factor draw", subject.name, kpi.key))]
    question, bits = (subject.members, str(answers), kpi.key), max(kpi.width + 6, 24)
    layers = drawn(180, "lasting draw", *question), drawn(180, "period draw", *question, period)
    draws = {
        figure: [
            Fraction(int.from_bytes(layer[at : at + 9]) >> 72 - bits, 2**bits)
            for layer in layers
            for at in (18 * place, 18 * place + 9)
        ]
        for place, figure in enumerate(PROTECTED)
    }
    if answers // 4 == 5 and kpi.better:
        draws["best_in_class"] = draws["highest_five" if kpi.better == "higher" else "lowest_five"]
    return factors, draws


def _drawn(keys, size, label, *parts):
    streams = (hashlib.shake_256(key + context(label, *parts)).digest(size) for key in keys)
    return reduce(xor, map(int.from_bytes, streams)).to_bytes(size)


def _factor(byte):
    return Fraction(5, 8) + Fraction(3, 4) * Fraction(2 * byte + 1, 512)


def _four_draws(keys, period, bits, *question):
    both = _drawn(keys, 18, "lasting draw", *question) + _drawn(keys, 18, "period draw", *question, period)
    return [Fraction(int.from_bytes(both[at : at + 9]) >> 72 - bits, 2**bits) for at in range(0, 36, 9)]


def sum_draws_of(keys, period, subject, kpi, answers):
    """By role, the factor and the four draws of each of the KPI's summands."""

    def of(summand):
        [byte] = _drawn(keys, 1, "factor draw", subject.name, "sum", summand.key)
        question = keys, period, 70, subject.members, str(answers), "sum", summand.key
        draws = _four_draws(*question)[::2] + _four_draws(*question, f"{summand.role} {kpi.key}")[1::2]
        return _factor(byte), [1 - Fraction(1, 2**70) - u for u in draws] if summand.negated else draws

    return {summand.role: of(summand) for summand in kpi.summands}


def tick_draws_of(keys, period, subject, kpi, answers):
    question = subject.members, str(answers), "ticks", kpi.key
    return [
        _four_draws(keys, period, 24, *question, "".join(each.casefold().split())) for each in kpi.options
    ]


def is_dominated(terms, whole=None):
    second, first = sorted(map(abs, terms))[-2:]
    absolute = sum(map(abs, terms))
    return 2 * first > (absolute if whole is None else abs(whole)) or 100 * (first + second) > 67 * absolute


def protected_sum(terms, step, factor, draws):
    """`terms` are multiples of `step`."""
    *rest, second, first = sorted((Fraction(term) / step for term in terms), key=lambda x: (abs(x), x < 0))
    far = [floor(16 * factor * abs(term)) * (-1 if term < 0 else 1) for term in (first, second)]
    noise = floor(Fraction(2, 5) * abs(far[0]) * Fraction(7, 4) * (sum(draws) - 2) + Fraction(1, 2))
    return (sum(rest) + Fraction(sum(far) + noise, 16)) * step


def with_sums(figures, kpi, terms, draws=None):
    """`terms` has, by role, the values of the members who answered. Without `draws` the sums are exact."""
    exact, withheld, (low, high) = dict(figures.exact), dict(figures.withheld), map(Fraction, kpi.range)
    steps = {summand.role: summand.step for summand in kpi.summands}

    def added(role):
        return (
            protected_sum(terms[role], steps[role], *draws[role])
            if draws
            else sum(map(Fraction, terms[role]))
        )

    for name, like in {"pooled": "median", "total": "mean"}.items():
        if not getattr(kpi, name):
            continue
        if like in withheld:
            withheld[name] = withheld[like]
        elif name == "total" and not is_dominated(terms["total"]):
            exact["total"] = added("total")
            exact["mean"] = min(max(exact["total"] / figures.answers, low), high)
        elif name == "pooled" and not (
            is_dominated(terms["numerator"]) or is_dominated(terms["denominator"], sum(terms["denominator"]))
        ):
            ratio, parts = added("numerator") / added("denominator"), 16 * 10**kpi.decimals
            rounded = min(max(Fraction(floor(ratio * parts + Fraction(1, 2)), parts), low), high)
            exact["pooled"] = rounded if draws else ratio
        else:
            withheld[name] = "dominance_in_the_sum"
    return Figures(answers=figures.answers, exact=exact, withheld=withheld)


def shares(kpi, ticked, changed, policy, draws=None):
    """`ticked` has the options of each valid answer. Without `draws` the counts are exact."""
    n = len(ticked)
    answers = n if n >= policy.min_answers else None
    if n < max(policy.min_answers, policy.min_answers_spread):
        return Figures(answers=answers, exact={}, withheld={"shares": "too_few_answers"})
    if not draws and changed < policy.min_changed:
        return Figures(answers=answers, exact={}, withheld={"shares": "too_little_change"})
    counts = [sum(option in each for each in ticked) for option in kpi.options]
    if draws:
        noise = [Fraction(3, 2) * Fraction(7, 4) * (sum(four) - 2) for four in draws]
        counts = [floor(count + z + Fraction(1, 2)) for count, z in zip(counts, noise, strict=True)]
    if len(counts) == 2 and not kpi.multiple:
        counts[1] = n - counts[0]
    held = [min(max(count, 2), n - 2) for count in counts]
    return Figures(answers=n, exact={}, withheld={}, shares=dict(zip(kpi.options, held, strict=True)))


def column(keys, period, subject, kpi, policy, answers, sides=()):
    """All that is released of any KPI, if every answer counts as changed.

    For a pooled one, `sides` has each answer's numerator and denominator. Constant factors join the first.
    """
    n, protects = len(answers), policy.figures == "protected"
    question = keys, period, subject, kpi, n
    if kpi.options:
        ticked = [
            {"Yes" if answer else "No"}
            if kpi.kind == "yes-no"
            else {option for place, option in enumerate(kpi.choices) if int(answer) >> place & 1}
            for answer in answers
        ]
        return shares(kpi, ticked, n, policy, protects and tick_draws_of(*question))
    found = (
        protected(kpi, answers, policy, *draws_of(*question))
        if protects
        else figures(kpi, answers, n, policy)
    )
    terms = {"total": [*map(Fraction, answers)]} | {
        role: [side[place] for side in sides] for place, role in enumerate(("numerator", "denominator"))
    }
    return with_sums(found, kpi, terms, protects and sum_draws_of(*question))
