"""Yes or no, and choices: how many ticked each option. docs/release-policy.md defines the shares."""

from collections.abc import Sequence

import numpy as np

from peerveil.benchmarking.columns import Columns
from peerveil.benchmarking.draws import Draws
from peerveil.benchmarking.ranked import Case
from peerveil.mpc.arithmetic import SharedSum, add_up, to_integers, to_lanes
from peerveil.mpc.comparison import differ, minimum
from peerveil.mpc.shares import Engine, SharedBits, pack, stack
from peerveil.policy.protection import COUNT_SPREAD, NOISE_GAIN
from peerveil.policy.results import Figures, released_shares, why_no_shares
from peerveil.policy.rules import FEW, Policy

_OFFSET = 8
"""More than the noise can take away, so that no count is negative."""


def drop_overticked(engine: Engine, columns: Columns) -> tuple[SharedBits, SharedBits]:
    """The ticks, and which answers are valid. A single choice must have just one."""
    options, rows, lanes = columns.codes.shape
    (count,) = add_up(engine, [SharedSum.of(columns.codes.reshape(1, options, -1))], options.bit_length())
    one = count.public(to_lanes(np.ones(8, np.int64), len(count)))
    single = pack(np.array([kpi.kind == "choice" and not kpi.multiple for _, kpi in columns.subjects]))
    valid = engine.and_(columns.answered, ~differ(engine, count, one).reshape(rows, lanes).where(single))
    return engine.and_(valid[None], columns.codes), valid


def open_ticks(
    engine: Engine, policy: Policy, columns: Columns, ticks: SharedBits, cases: Sequence[Case], draws: Draws
) -> list[Figures]:
    kpis, answers = [kpi for _, kpi in columns.subjects], np.array([case.answers for case in cases])
    due = [
        0 if why_no_shares(policy, case.answers, case.failed) else len(kpi.counted)
        for kpi, case in zip(kpis, cases, strict=True)
    ]
    opened: list[list[int]] = []
    if options := max(due):
        counts = [SharedSum.of(ticks[place : place + 1]) + _OFFSET for place in range(options)]
        width, point = (ticks.shape[1] + 2 * _OFFSET).bit_length(), 0
        if policy.protects:
            noise = [draws.tick_noise(columns.subjects, answers.tolist(), place) for place in range(options)]
            gain, divisor = (NOISE_GAIN * COUNT_SPREAD).as_integer_ratio()  # a power of two
            point = len(noise[0]) + divisor.bit_length() - 1
            centre = (1 << point - 1) - (2 * gain << len(noise[0]))  # with a half, for rounding
            counts = [
                (count << point) + SharedSum.of(drawn, np.full((4, len(kpis)), gain)) + centre
                for count, drawn in zip(counts, noise, strict=True)
            ]
        numbers = stack(add_up(engine, counts, point + width), axis=1)[point:]
        least, most = (
            to_lanes(end[None] + _OFFSET, width) for end in (np.full_like(answers, FEW), answers - FEW)
        )
        held = minimum(engine, ~minimum(engine, ~numbers, ~least), most)
        bits = engine.open(held.where(pack(np.arange(options)[:, None] < np.array(due))))
        opened = [to_integers(bits[:, place], len(kpis)) for place in range(options)]
    return [
        released_shares(
            policy, kpi.options, case.answers, case.failed, [each[lane] - _OFFSET for each in opened[:own]]
        )
        for lane, (kpi, case, own) in enumerate(zip(kpis, cases, due, strict=True))
    ]
