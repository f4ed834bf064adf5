"""What the figures tell about one company, and what protecting them costs; see docs/release-policy.md.

A reader who knows the policy and the distribution tries to name an answer within 10%. Every result is a rate
from seeded trials, so it does not depend on the machine. There is no peer to run.
"""

import argparse
import os
from functools import cache, partial
from pathlib import Path

import numpy as np
from simulation import cases, populations, sums
from simulation.cases import N, World
from simulation.populations import AMOUNTS, LEVELS
from simulation.reader import guessing, reading
from simulation.releases import exact, exact_members, is_varied, protected, protected_members
from threadpoolctl import threadpool_limits

ROOT = Path(__file__).resolve().parents[1]
BOTH, MEMBERS = (exact, protected), (exact_members, protected_members)
LIES = [partial(cases.liars, times=times) for times in (1, 1000)]
"""A lie that passes for an answer, and one beyond every fence. The reader takes the better."""


def row(title, *cells, target=None):
    """The target is for the last cell."""
    shown = [cell if isinstance(cell, str) else f"{100 * cell:.1f}" for cell in cells]
    verdict = (
        "" if target is None else f"  at most {target}: {'met' if 100 * cells[-1] <= target else 'MISSED'}"
    )
    print(f"{title:<52}" + "".join(f"{cell:>11}" for cell in shown) + verdict, flush=True)


def attack(trials, title, *ways, policies=BOTH, population=AMOUNTS, target=None):
    rates = []
    for policy in policies:
        problems = [way(World(policy, population, trials)) for way in ways] if policy else []
        rates.append(max(map(reading, problems), default="no cuts"))
    row(title, guessing(problems[0].secret), *rates, target=target)


def amounts(trials):
    row(f"Amounts, n = {N}: % within 10%", "guessing", "exact", "protected")
    on_groups, on_cuts = partial(attack, trials), partial(attack, trials, policies=(None, protected))
    on_groups("A newcomer", cases.newcomer, target=20)
    on_cuts("  with all cuts in view", cases.all_cuts, target=20)
    on_cuts("  in six rosters as small as its group", cases.six_rosters)
    on_groups("  over 48 alternating periods", cases.alternating)
    on_groups("  with two colluders over 12", cases.colluders)
    on_groups("  from ten correlated KPIs", cases.correlated)
    on_cuts("A cut minus its one group", cases.cut_minus_group)
    on_cuts("A cut minus its two groups", cases.cut_minus_two_groups)
    on_groups("The largest", cases.largest, target=33)
    on_cuts("  with all cuts in view", cases.largest_with_cuts)
    on_cuts("  in six rosters as small as its group", cases.largest_in_six_rosters)
    on_groups("  over 12 periods", cases.largest_over_periods)
    on_groups("  from ten correlated KPIs", cases.largest_of_ten_kpis)
    on_groups("  with two liars", *LIES)
    on_groups("  with two liars over 12 periods", cases.patient_liars)
    on_cuts("  with a cheating provider's five copies", partial(cases.largest_drawn_anew, times=5))
    on_cuts("  with those over 12 periods", partial(cases.largest_drawn_anew, times=60))
    on_cuts("The largest of all 400, with all cuts in view", cases.largest_of_all)


def distributions(trials):
    row(f"n = {N}: % within 10%", "guessing", "exact", "protected")
    for population in everything()[1:]:
        attack(trials // 2, f"{population.name}: a newcomer", cases.newcomer, population=population)
        attack(trials // 2, "  the largest", cases.largest, population=population)


def members(trials):
    row(f"Under members, amounts, n = {N}: % within 10%", "guessing", "exact", "protected")
    on_sums = partial(attack, trials // 2, policies=MEMBERS)
    on_sums("A newcomer", cases.newcomer, target=20)
    on_sums("  over 48 alternating periods", cases.alternating)
    on_sums("  with two colluders over 12", cases.colluders)
    on_sums("The largest", cases.largest, target=33)
    on_sums("  with two liars", *LIES)
    world = World(protected_members, AMOUNTS, trials // 4)
    answers = world.answers(N)
    seen = world.release(answers)
    row(
        "Median error of the mean, % of the IQR", error(seen["mean"], answers.mean(axis=1), answers), target=8
    )
    row(
        "Median error of the standard deviation, %",
        relative(np.sqrt(seen["stddev"] / answers.var(1, ddof=1)) - 1),
    )
    row("Rows that lack a mean, %", lacking(world))
    row("Figures that one liar can have withheld, %", withheld_by_a_liar(world), target=0)


def errors(trials):
    row("Median error, % of the interquartile range", "mean", "sampling", "median", "sampling", "exact")
    sizes = [(AMOUNTS, n) for n in (10, 15, N, 50, 100, 200, 1000)] + [(each, N) for each in everything()[1:]]
    for population, n in sizes:
        world = World(protected, population, trials * 10 // max(n, 2 * N))
        answers = world.answers(n)
        seen, unblurred = world.release(answers), exact(answers, population.limits, None)["median"][0]
        mean, median = answers.mean(axis=1), np.median(answers, axis=1)
        pairs = (
            (seen["mean"], mean),
            (mean, answers.mean()),
            (seen["median"], median),
            (median, np.median(answers)),
        )
        found = [error(*pair, answers) for pair in (*pairs, (unblurred, median))]
        row(f"{population.name}, n = {n}", *found)
        if (population, n) == (AMOUNTS, N):
            row("  the mean", found[0], target=8)
            row("  the median", found[2], target=4)


def withheld(trials):
    for title, measure, n in (
        ("Rows of 10 varied answers that lack a figure, %", lacking, 10),
        (f"The same of {N}", lacking, N),
        ("Figures that one liar can have withheld, %", withheld_by_a_liar, N),
    ):
        row(title, "exact", "protected")
        for population in everything():
            rates = [measure(World(policy, population, trials // 8), n) for policy in BOTH]
            row(f"  {population.name}", *rates, target=0)


def sums_and_shares(trials):
    on_totals = partial(attack, trials // 2, policies=(protected, sums.with_total))
    row("Totals: % within 10%", "guessing", "no total", "total")
    for population in (AMOUNTS, LEVELS):
        on_totals(f"{population.name}: a newcomer", cases.newcomer, population=population)
        on_totals("  the largest", cases.largest, population=population)
    on_totals("Amounts: a newcomer with all cuts in view", cases.all_cuts, target=20)
    on_totals("  over 48 alternating periods", cases.alternating)
    on_totals("  the largest with all cuts in view", cases.largest_with_cuts, target=33)
    on_totals("  the largest over 12 periods", cases.largest_over_periods)
    on_totals("  the largest with two liars", *LIES)
    row("Totals", "error, %", "withheld", "by a liar")
    for population in (AMOUNTS, LEVELS, *everything()[5:]):
        world = World(sums.with_total, population, trials // 8)
        answers = world.answers(N)
        missed = world.release(answers)["total"] / answers.sum(axis=1) - 1
        row(
            f"  {population.name}",
            relative(missed),
            np.isnan(missed).mean(),
            withheld_by_a_liar(world, only="total"),
        )

    row("Pooled ratios and shares: % hit", "guessing", "protected")
    alone = partial(attack, trials // 2, policies=[protected])
    alone(
        "A newcomer's ratio, without the pooled one",
        lambda world: sums.pooled_newcomer(world)._replace(extras=()),
    )
    alone("  with it", sums.pooled_newcomer)
    alone("The largest company's ratio", sums.pooled_largest)
    alone("A newcomer's size, from ten pooled ratios", sums.size_behind_ratios)
    alone("  with totals of all ten numerators", sums.uses_averaged, target=20)
    alone("The size of one who leaves one of two blank", sums.uses_subtracted, target=20)
    row(
        "Median error of the pooled ratio, %",
        relative(sums.pooled_error(World(protected, AMOUNTS, trials // 8))),
    )
    alone("A newcomer's yes or no", sums.share)
    alone("  over 48 alternating periods", partial(sums.share, periods=24))
    alone("  in six rosters", partial(sums.share, rosters=6))


def error(figure, textbook, answers):
    """In each roster's own interquartile range, where it has one."""
    width = np.subtract(*np.percentile(answers, [75, 25], axis=1))
    return relative((figure - textbook) / np.where(width > 0, width, np.nan))


def relative(errors):
    return np.nanmedian(np.abs(errors))


def lacking(world, n=N):
    """The share of the rows with varied answers that have no mean or no median."""
    answers = world.answers(n)
    seen = world.release(answers)
    missing = np.isnan([seen[name] for name in ("mean", "median") if name in seen]).any(axis=0)
    return missing[is_varied(np.sort(answers))].mean()


def withheld_by_a_liar(world, n=N, only=None):
    """Of the figures that the others get, the share that one more at an end of the range withholds."""
    answers = world.answers(n)
    honest = world.release(answers[:, 1:])
    names = [only] if only else list(honest.figures)
    shown, lost = ~np.isnan([honest[name] for name in names]), False
    for lie in world.population.limits:
        answers[:, 0] = lie
        seen = world.release(answers)
        lost |= np.isnan([seen[name] for name in names])
    return (shown & lost).sum() / shown.sum()


@cache
def everything():
    folder = Path(os.environ.get("PEERVEIL_DATA", ROOT.parent / "shared" / "data"))
    return [*populations.GENERATED, *populations.real(folder)]


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (amounts, distributions, members, errors, withheld, sums_and_shares)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--trials", type=int, default=48_000, help="The reader is scored on a quarter.")
    parser.add_argument("--peers", action="store_true", help="There are none.")
    options = parser.parse_args()
    with threadpool_limits(1):
        for name in options.parts:
            parts[name](options.trials)
            print()
