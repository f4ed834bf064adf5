"""A run's roster, and what follows from it for members and provider alike."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from peerveil.benchmarking.members.messages import Advertisement, Task
from peerveil.benchmarking.release import GroupName, roster_digest
from peerveil.errors import ProtocolError, RefusedError
from peerveil.identity.certificates import Role
from peerveil.identity.signed import Signed, Trust
from peerveil.labels import context
from peerveil.mpc.masking import Ring
from peerveil.mpc.secure_sum import PublicKeys, threshold
from peerveil.policy.figures import FROM_SUMS
from peerveil.policy.rules import Reason, may_be_summed
from peerveil.programme.kpi import Kpi
from peerveil.programme.programme import Programme


def bitmap(kpis: Sequence[Kpi], names: Iterable[str]) -> bytes:
    chosen = set(names)
    return sum(1 << index for index, kpi in enumerate(kpis) if kpi.name in chosen).to_bytes(
        (len(kpis) + 7) // 8, "little"
    )


def terms_of(kpi: Kpi, code: int) -> list[int]:
    """What an answer adds to the sums: its code, or a bit for each option that is counted."""
    return [code >> place & 1 for place in range(len(kpi.counted))] or [code]


def check_advertisement(
    trust: Trust, programme: Programme, period: str, attempt: int, signed: Signed
) -> Advertisement:
    advertisement = trust.verify(signed, Advertisement, Role.MEMBER)
    if (advertisement.programme, advertisement.period, advertisement.attempt) != (
        programme.digest,
        period,
        attempt,
    ):
        raise RefusedError("An advertisement is for another programme, period or attempt.")
    if not len(advertisement.answered) == len(advertisement.changed) == (len(programme.kpis) + 7) // 8:
        raise ProtocolError("An advertisement does not fit the programme's KPIs.")
    if len(advertisement.aborted) >= attempt:
        raise ProtocolError("An advertisement aborts more attempts than there have been.")
    return advertisement


def signed_groups(roster: Iterable[Signed]) -> set[GroupName | None]:
    return {Advertisement.from_json(each.body).group for each in roster}


def is_aborted(trust: Trust, old: Sequence[Signed], new: Iterable[Signed]) -> bool:
    """Whether a threshold of the old roster have given up their keys to it. All must have been checked."""

    def read(roster: Iterable[Signed]) -> dict[str, Advertisement]:
        return {
            trust.holder(each.certificate).pseudonym: Advertisement.from_json(each.body) for each in roster
        }

    before = read(old)
    aborts = sum(
        member in before and before[member].mask_key in now.aborted for member, now in read(new).items()
    )
    return aborts >= threshold(len(old))


class Roster:
    def __init__(self, programme: Programme, task: Task) -> None:
        """From the task of the second round, whose advertisements must have been checked."""
        read = [Advertisement.from_json(each.body) for each in task.roster]
        self.programme, self.size, self.groups = programme, len(read), task.groups
        self.period, self._certificates = task.period, [each.certificate for each in task.roster]
        self.digest = roster_digest(programme.digest, task.period, (each.digest for each in task.roster))
        self.keys = [PublicKeys(each.cipher_key, each.mask_key) for each in read]
        # Members who are told another order of places, or another name, cannot open each other's envelopes.
        names = (f"{group.id} {group.label}" for group in task.groups)
        self.run = context("members run", self.digest, *(keys.mask for keys in self.keys), *names)
        self._answered = [int.from_bytes(each.answered, "little") for each in read]
        self._changed = [
            int.from_bytes(each.changed, "little") & bits
            for each, bits in zip(read, self._answered, strict=True)
        ]

    def counts(self, places: Sequence[int]) -> list[tuple[int, int]]:
        """For each KPI, how many of these members answered it, and how many changed it."""
        answered, changed = (
            [bitmaps[place] for place in places] for bitmaps in (self._answered, self._changed)
        )
        return list(zip(self._count_bits(answered), self._count_bits(changed), strict=True))

    def answering(self, trust: Trust, places: Sequence[int]) -> list[list[str]]:
        """For each KPI, the pseudonyms of those of these members who answered it."""
        pseudonyms = {place: trust.holder(self._certificates[place]).pseudonym for place in places}
        return [
            [pseudonyms[place] for place in places if self._answered[place] >> index & 1]
            for index in range(len(self.programme.kpis))
        ]

    @cached_property
    def left_out(self) -> list[Reason | None]:
        """For each KPI, why it is not summed, or `None` if it is."""
        policy, spare = self.programme.policy, FROM_SUMS.spare_answers
        kpis = zip(self.programme.kpis, self.counts(range(self.size)), strict=True)
        return [may_be_summed(policy, *counts, bool(kpi.options), spare) for kpi, counts in kpis]

    @cached_property
    def summed(self) -> list[Kpi]:
        return [kpi for kpi, reason in zip(self.programme.kpis, self.left_out, strict=True) if reason is None]

    @cached_property
    def rings(self) -> tuple[Ring, Ring]:
        """For the terms, and for their squares."""
        span = max((1 if kpi.options else kpi.span for kpi in self.summed), default=1)
        length = sum(len(terms_of(kpi, 0)) for kpi in self.summed)
        return (
            Ring.for_sum(largest=span, terms=self.size, length=length),
            Ring.for_sum(largest=span**2, terms=self.size, length=length),
        )

    def fallen_below_policy(self, survivors: Sequence[int]) -> list[str]:
        """The summed KPIs that the survivors alone may not reveal."""
        kpis = zip(self.programme.kpis, self.left_out, self.counts(survivors), strict=True)
        return [
            kpi.name
            for kpi, out, counts in kpis
            if not out and may_be_summed(self.programme.policy, *counts, bool(kpi.options))
        ]

    def _count_bits(self, bitmaps: Sequence[int]) -> list[int]:
        width = len(self.programme.kpis)
        rows = [f"{bits:0{width}b}"[::-1][:width] for bits in bitmaps]
        return [column.count("1") for column in zip(*rows, strict=True)]
