"""One member's answers as a string of bits whose length depends on the programme alone.

Bit 0 is the lowest bit of byte 0. For each KPI in the programme's order come the bit "answered", the bit
"changed", and the answer's code in `kpi.width` bits, lowest first. Then come its summands, each as a bit that
is set for minus, and its size. A blank is all zeros.

The member's own copy is the record, and from the next byte on one of its entries to the questions.
"""

from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal
from itertools import accumulate, pairwise
from typing import Any

from peerveil.programme.kpi import Kpi, Summand
from peerveil.programme.programme import Programme
from peerveil.programme.quantity import Quantity

Answers = Mapping[str, Decimal]
"""By name. A blank is absent."""
Summed = Mapping[str, Sequence[int]]
"""By KPI name, the steps of each of its summands."""
NOTHING = frozendict[str, Any]()

ANSWERED, CHANGED, CODE = 0, 1, 2
"""Where each part starts, counted from its KPI's offset."""


def summand_offsets(kpi: Quantity) -> list[int]:
    """Counted from the KPI's offset. The last is where the next KPI starts."""
    return list(accumulate((1 + each.width for each in _summands(kpi)), initial=CODE + kpi.width))


def length(kpi: Quantity) -> int:
    return summand_offsets(kpi)[-1] if _summands(kpi) else CODE + kpi.width


def offsets(kpis: Sequence[Quantity]) -> list[int]:
    """The first bit of each KPI."""
    return list(accumulate(map(length, kpis), initial=0))[:-1]


def record_size(kpis: Sequence[Quantity]) -> int:
    return (sum(map(length, kpis)) + 7) // 8


def pack(
    kpis: Sequence[Quantity], answers: Answers, changed: Collection[str], summed: Summed = NOTHING
) -> bytes:
    bits = 0
    for kpi, offset in zip(kpis, offsets(kpis), strict=True):
        if kpi.name in answers:
            field = 1 << ANSWERED | (kpi.name in changed) << CHANGED | kpi.encode(answers[kpi.name]) << CODE
            if _summands(kpi):
                for steps, (start, end) in zip(summed[kpi.name], pairwise(summand_offsets(kpi)), strict=True):
                    if steps.bit_length() >= end - start:
                        raise OverflowError(f"A summand of {kpi.name} does not fit its place in the record.")
                    field |= (abs(steps) << 1 | (steps < 0)) << start
            bits |= field << offset
    return bits.to_bytes(record_size(kpis), "little")


def unpack(kpis: Sequence[Quantity], record: bytes) -> dict[str, Decimal]:
    bits = int.from_bytes(record, "little")
    return {
        kpi.name: kpi.decode(bits >> (offset + CODE) & ((1 << kpi.width) - 1))
        for kpi, offset in zip(kpis, offsets(kpis), strict=True)
        if bits >> (offset + ANSWERED) & 1
    }


def own_copy_size(programme: Programme) -> int:
    return record_size(programme.kpis) + record_size(programme.questions)


def pack_own_copy(programme: Programme, record: bytes, entries: Answers) -> bytes:
    return record + pack(programme.questions, entries, ())


def unpack_own_copy(programme: Programme, copy: bytes) -> tuple[dict[str, Decimal], dict[str, Decimal]]:
    """The answers, and the entries to all that is asked."""
    answers = unpack(programme.kpis, copy)
    direct = {
        kpi.name: answers[kpi.name] for kpi in programme.kpis if kpi.name in answers and not kpi.formula
    }
    return answers, unpack(programme.questions, copy[record_size(programme.kpis) :]) | direct


def _summands(kpi: Quantity) -> tuple[Summand, ...]:
    return kpi.summands if isinstance(kpi, Kpi) else ()
