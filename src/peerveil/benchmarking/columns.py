"""One party's shares of a batch, rearranged from a record per member to a column per roster and KPI."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from peerveil.errors import InputError, LimitError
from peerveil.mpc.arithmetic import Integers
from peerveil.mpc.shares import Lanes, SharedBits, pack
from peerveil.policy.rules import MAX_CUT
from peerveil.programme import record
from peerveil.programme.kpi import Kpi, Role

Roster = Sequence[Sequence[bytes]]
"""For each member, this party's shares of its record, which may hold any bits."""
_GATES_OF_A_BLOCK = 10**9
"""What a further block must save. Its steps cost as much waiting as so many gates cost work."""
_MOST_CODES = 2**22
"""In one block, which bounds memory."""


@dataclass(frozen=True)
class Columns:
    """A block of columns, which take each step together. Short ones end in blanks.

    Either all of its KPIs have options, or all have summands, or none has either.
    """

    subjects: list[tuple[int, Kpi]]
    """For each lane, the roster's index and the KPI."""
    answered: SharedBits
    changed: SharedBits
    """The axes are row and lane."""
    codes: SharedBits
    """The axes are bit, row and lane."""
    summands: dict[Role, SharedBits]
    """The same, with the sign first. They are zero where a KPI has none in that role."""


def read_columns(kpis: Sequence[Kpi], rosters: Sequence[Roster]) -> Iterator[Columns]:
    size = record.record_size(kpis)
    if any(not 0 < len(roster) <= MAX_CUT for roster in rosters):
        raise LimitError(f"A roster must have 1 to {MAX_CUT:,} members.")
    if any(len(share) != size for roster in rosters for shares in roster for share in shares):
        raise InputError(f"A share of a record must have {size} bytes. Leave that submission out.")
    kinds = defaultdict(list)
    for kpi, offset in zip(kpis, record.offsets(kpis), strict=True):
        kinds[bool(kpi.options), bool(kpi.summands)].append((kpi, offset))
    sizes = np.array([len(roster) for roster in rosters])
    for alike in kinds.values() if rosters else ():
        for some_rosters, some_kpis in _blocks(sizes, np.array([kpi.width for kpi, _ in alike])):
            records = _records([rosters[index] for index in some_rosters], size)
            most = _MOST_CODES // (8 if alike[0][0].summands else 1)
            room = max(1, most // (records.shape[1] * len(some_rosters)))
            step = len(some_kpis) if room >= len(some_kpis) * 3 // 4 else 1 << room.bit_length() - 1
            for start in range(0, len(some_kpis), step):
                yield _block(records, some_rosters, [alike[kpi] for kpi in some_kpis[start : start + step]])


def _block(records: Lanes, rosters: Sequence[int], placed: Sequence[tuple[Kpi, int]]) -> Columns:
    def read(starts: Integers, lengths: Integers, bits: int) -> SharedBits:
        return SharedBits(
            np.stack([_plane(records, starts, bit, bit < lengths) for bit in range(bits)], axis=1)
        )

    starts, lengths = np.array([(offset, record.CODE + kpi.width) for kpi, offset in placed]).T
    fields = read(starts, lengths, lengths.max())
    places = defaultdict[Role, Integers](lambda: np.zeros((2, len(placed)), np.int64))
    for index, (kpi, offset) in enumerate(placed):
        for summand, start in zip(kpi.summands, record.summand_offsets(kpi), strict=False):
            places[summand.role][:, index] = offset + start, 1 + summand.width
    widest = max((each[1].max() for each in places.values()), default=0)
    return Columns(
        [(roster, kpi) for kpi, _ in placed for roster in rosters],
        fields[record.ANSWERED],
        fields[record.CHANGED],
        fields[record.CODE :],
        {role: read(each[0], each[1], widest) for role, each in places.items()},
    )


def _records(rosters: Sequence[Roster], size: int) -> Lanes:
    """The axes are share, row, byte and roster."""
    records = np.zeros((len(rosters), max(map(len, rosters)), len(rosters[0][0]), size), np.uint8)
    for rows, roster in zip(records, rosters, strict=True):
        held = np.frombuffer(b"".join(share for shares in roster for share in shares), np.uint8)
        rows[: len(roster)] = held.reshape(len(roster), -1, size)
    return np.ascontiguousarray(records.transpose(2, 1, 3, 0))


def _plane(records: Lanes, offsets: Integers, bit: int, present: NDArray[np.bool_]) -> Lanes:
    byte, within = np.divmod((offsets + bit) * present, 8)
    bits = records.take(byte, axis=2) & (present << within).astype(np.uint8)[:, None]
    return pack(bits.reshape(*records.shape[:2], -1))


def _blocks(sizes: Integers, widths: Integers) -> Iterator[tuple[list[int], list[int]]]:
    """Rosters of like size with KPIs of like width, since all of a block are as large as its largest."""

    def gates(rosters: list[int], kpis: list[int]) -> int:
        rows, width = int(sizes[rosters[-1]]), int(widths[kpis[-1]])
        return len(rosters) * len(kpis) * rows * width * (rows.bit_length() ** 2 // 2 + width)

    def split(rosters: list[int], kpis: list[int]) -> Iterator[tuple[list[int], list[int]]]:
        cuts = [((rosters[:at], kpis), (rosters[at:], kpis)) for at in range(1, len(rosters))]
        cuts += [((rosters, kpis[:at]), (rosters, kpis[at:])) for at in range(1, len(kpis))]
        best = min(cuts, key=lambda cut: sum(gates(*block) for block in cut), default=())
        if best and gates(rosters, kpis) - sum(gates(*block) for block in best) > _GATES_OF_A_BLOCK:
            for block in best:
                yield from split(*block)
        else:
            yield rosters, kpis

    return split(*(np.argsort(values, kind="stable").tolist() for values in (sizes, widths)))
