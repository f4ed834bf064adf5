"""The release policy's tests, on shares. Each gives one secret bit for each column, set where it fails."""

from peerveil.benchmarking.ranked import Case, Ranked
from peerveil.mpc.arithmetic import SharedSum, add_up, sum_of_squares
from peerveil.mpc.comparison import all_of, differ
from peerveil.mpc.shares import Engine, SharedBits, pack, stack
from peerveil.policy.rules import DOMINANCE_PAIRS, EXTREMES, tie_ranks


def lacks_variety(engine: Engine, ranked: Ranked, min_different: int) -> SharedBits:
    """Fewer than d of n sorted answers differ from the most common exactly if some x[i] = x[i + n - d]."""

    def lower(case: Case) -> range:
        return range(min(min_different, case.answers))

    def upper(case: Case) -> range:
        return range(case.answers - len(lower(case)), case.answers)

    equal = ~differ(engine, ranked.at(lower), ranked.at(upper))
    tested = pack(ranked.table(lambda case: [1] * len(lower(case))))
    return ~all_of(engine, ~equal.where(tested))


def is_dominated(
    engine: Engine, ranked: Ranked, total: SharedBits, squares: SharedBits, percent: int
) -> SharedBits:
    """Whether 100 SS(rest) <= percent SS(all) for some rest. For m answers, m SS = m sum(x^2) - sum(x)^2."""
    of, n = SharedSum.of, ranked.answers
    m, most = (n - 2).clip(0), int(n.max())
    extremes = ranked.at(lambda case: [rank % case.answers for rank in EXTREMES])
    extreme_squares = add_up(
        engine, [sum_of_squares(engine, extremes[:, i]) for i in range(len(EXTREMES))], 2 * ranked.width
    )
    rest_sums = [of(total) - of(extremes[:, a]) - of(extremes[:, b]) for a, b in DOMINANCE_PAIRS]
    rest_sums += [of(squares) - of(extreme_squares[a]) - of(extreme_squares[b]) for a, b in DOMINANCE_PAIRS]
    rests = add_up(engine, rest_sums, len(squares))

    sets = zip((n, m, m, m), (total, *rests[:3]), (squares, *rests[3:]), strict=True)
    spread, *rest_spreads = add_up(
        engine,
        [
            of(second, times=count) - sum_of_squares(engine, first[: len(total)])
            for count, first, second in sets
        ],
        (most**2 // 4).bit_length() + 2 * ranked.width,
    )
    shortfalls = [of(spread, times=percent * m) - of(rest, times=100 * n) for rest in rest_spreads]
    signs = [number[-1] for number in add_up(engine, shortfalls, len(spread) + (100 * most).bit_length() + 1)]
    return ~all_of(engine, stack(signs))


def exposes_ties(engine: Engine, ranked: Ranked) -> SharedBits:
    """Whether the quartile beside best in class gives an answer to one who knows the ties: `tie_ranks`."""
    answers = ranked.at(lambda case: tie_ranks(case.answers, case.better or "higher"))
    differs = differ(engine, answers[:, :1], answers[:, 1:])
    return engine.and_(~differs[0], differs[1])
