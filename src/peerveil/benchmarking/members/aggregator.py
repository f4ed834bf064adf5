"""The provider's side of a run: what follows each round, and the figures at the end."""

from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction

from peerveil.benchmarking.members.messages import ADVERTISEMENT_VERSION, Round
from peerveil.benchmarking.members.noise import add_noise, draw, noisy_counts
from peerveil.benchmarking.members.roster import Roster, check_advertisement, terms_of
from peerveil.errors import ProtocolError, RefusedError
from peerveil.identity.certificates import Holder
from peerveil.identity.credentials import Credentials
from peerveil.identity.signed import Signed, Trust
from peerveil.mpc.masking import MaskKey
from peerveil.mpc.secure_sum import ENVELOPE_BYTES, recover, reveal_size, threshold
from peerveil.policy.figures import FROM_SUMS
from peerveil.policy.results import (
    Figures,
    protected_figures,
    released_figures,
    released_shares,
    with_sums,
    withheld_figures,
)
from peerveil.policy.rules import Policy, Reason, judge_sums
from peerveil.programme.kpi import Kpi
from peerveil.programme.programme import Programme

MAX_ATTEMPTS = 3
_Sums = Sequence[tuple[int, int]]
"""Of each of a KPI's terms, and of its squares."""
_Draws = Mapping[str, Fraction]

NEXT_ROUNDS: Mapping[Round, Collection[Round]] = {  # back to the first begins a new attempt
    Round.ADVERTISE: {Round.SHARE, Round.ADVERTISE},
    Round.SHARE: {Round.MASK, Round.ADVERTISE},
    Round.MASK: {Round.UNMASK, Round.ADVERTISE},
    Round.UNMASK: (),  # shares are out, and a second sum could be set against the first
}


def may_restart(round: Round, attempt: int) -> bool:
    return Round.ADVERTISE in NEXT_ROUNDS[round] and attempt < MAX_ATTEMPTS


def enough_finished(round: Round, roster: Roster, places: Sequence[int]) -> bool:
    return len(places) >= threshold(roster.size) and not (
        round is Round.MASK and roster.fallen_below_policy(places)
    )


def check_own_advertisement(
    trust: Trust, programme: Programme, period: str, attempt: int, signed: Signed, sender: Holder
) -> None:
    """Refuses on arrival an advertisement that every peer would refuse by itself."""
    if trust.holder(signed.certificate).serial != sender.serial:
        raise RefusedError("The advertisement was signed with another key than the request. Send your own.")
    advertisement, probe = check_advertisement(trust, programme, period, attempt, signed), MaskKey()
    if advertisement.version < ADVERTISEMENT_VERSION:
        raise RefusedError("This version of Peerveil could not finish the run. Upgrade it, and submit again.")
    if advertisement.cipher_key == advertisement.mask_key:
        raise RefusedError("The advertisement holds one key twice. Make a key for each purpose.")
    for key in (advertisement.cipher_key, advertisement.mask_key):
        probe.agree(key, b"")


def reply_size(round: Round, roster: Roster, senders: int, survivors: int) -> int:
    if round is Round.MASK:
        return sum(ring.vector_bytes for ring in roster.rings)
    return roster.size * ENVELOPE_BYTES if round is Round.SHARE else reveal_size(senders, survivors)


def tally(
    roster: Roster,
    senders: Sequence[int],
    masked: Mapping[int, bytes],
    revealed: Mapping[int, bytes],
    provider: Credentials,
) -> dict[str, Figures]:
    sums = zip(*recover(roster.keys, roster.run, roster.rings, senders, masked, revealed), strict=True)
    policy, figures = roster.programme.policy, {}
    answering = roster.answering(provider.trust, list(masked))
    for kpi, reason, members in zip(roster.programme.kpis, roster.left_out, answering, strict=True):
        own = [(0, 0) if reason else next(sums) for _ in terms_of(kpi, 0)]
        draws = draw(provider, roster.period, kpi, members) if policy.protects and not reason else None
        decode = _shares if kpi.options else _figures
        figures[kpi.name] = decode(policy, kpi, len(members), reason, own, draws)
    return figures


def _figures(
    policy: Policy, kpi: Kpi, answers: int, reason: Reason | None, sums: _Sums, draws: _Draws | None
) -> Figures:
    [(total, squares)] = sums
    reason = reason or _judge(kpi, answers, total, squares)
    withheld = withheld_figures(FROM_SUMS, policy, kpi.better, answers, frozenset([reason] if reason else []))
    if draws and not reason:
        figures = protected_figures(
            policy, kpi, answers, withheld, add_noise(kpi, answers, total, squares, draws)
        )
    else:
        figures = released_figures(policy, kpi, answers, withheld, {"mean": total, "stddev": squares})
    return with_sums(
        figures, kpi, {"total": answers * figures.exact["mean"]} if kpi.total and not reason else {}
    )


def _shares(
    policy: Policy, kpi: Kpi, answers: int, reason: Reason | None, sums: _Sums, draws: _Draws | None
) -> Figures:
    counts = [count for count, _ in sums]
    is_whole = reason or kpi.multiple or len(counts) == 1 or sum(counts) == answers
    if not is_whole or not all(0 <= count == squares <= answers for count, squares in sums):
        raise _impossible(kpi)
    noisy = noisy_counts(counts, draws) if draws else counts
    return released_shares(policy, kpi.options, answers, [reason] if reason else [], noisy)


def _impossible(kpi: Kpi) -> ProtocolError:
    return ProtocolError(
        f"The sums for {kpi.name} are impossible, so a member sent something other than answers."
    )


def _judge(kpi: Kpi, answers: int, total: int, squares: int) -> Reason | None:
    # Codes from 0 to the span always meet these bounds.
    if not (total >= 0 and total**2 <= answers * squares <= answers * kpi.span * total):
        raise _impossible(kpi)
    mean = kpi.decode_mean(total, answers)
    variance = kpi.decode_variance(answers * squares - total**2, answers * (answers - 1))
    (low, high), step = map(Fraction, kpi.range), Fraction(1, 10**kpi.decimals)
    return judge_sums(mean, variance, answers, low, high, step)
