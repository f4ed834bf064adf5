"""One party in each seat departs from the protocol. The honest two stop, or open the right bits."""

from collections import defaultdict
from contextlib import suppress
from itertools import count
from threading import current_thread

import numpy as np
import pytest
from support.three_parties import deal, outcomes, run_three

from peerveil.errors import CheatingError
from peerveil.mpc import proof, replicated
from peerveil.mpc.links import Rotation
from peerveil.mpc.replicated import ReplicatedEngine

pytestmark = pytest.mark.parametrize("cheater", range(3))
INPUTS = np.random.default_rng(0).integers(256, size=(3, 2), dtype=np.uint8)
RIGHT = (INPUTS[0] & INPUTS[1] & ~INPUTS[2]).tobytes()
KINDS = {2: "AND or opening", 16: "end of proof", 32: "key or challenge", 128: "hashes", 504: "matrix"}


def circuit(inputs=INPUTS):
    dealt = deal(inputs)

    def work(links):
        engine, (x, y, z) = ReplicatedEngine(links), (dealt[links.seat][row] for row in range(3))
        return engine.open(engine.and_(engine.and_(x, y), ~z)).tobytes()

    return work


def play(cheater, change=lambda number, message: message, work=None):
    """The honest parties' outcomes, and the messages by sender."""
    sent = [[], [], []]

    def alter(sender, recipient, message):
        sent[sender].append(message)
        return change(len(sent[sender]) - 1, message) if sender == cheater else message

    results = outcomes(work or circuit(), alter)
    return [results[seat] for seat in range(3) if seat != cheater], sent


def assert_stopped_before_opening(cheater, results, sent):
    assert [type(result) for result in results] == [CheatingError] * 2
    for seat in {0, 1, 2} - {cheater}:
        assert sum(len(message) == 2 for message in sent[seat]) <= 2  # the two ANDs, and no opened share


def flipping(number, bit):
    def change(index, message):
        if index != number:
            return message
        return (int.from_bytes(message, "little") ^ 1 << bit).to_bytes(len(message), "little")

    return change


def test_any_changed_message_stops_the_honest_before_anything_is_opened(cheater):
    """Every bit of an AND, and a bit of every word of a key, challenge, hash, matrix, end and verdict."""
    results, sent = play(cheater)
    assert results == [RIGHT] * 2
    *before_opening, _, _ = sent[cheater]
    assert {len(message) for message in before_opening} == {*KINDS, len(replicated._VERDICT)}
    for number, message in enumerate(before_opening[:-2]):
        for bit in range(0, 8 * len(message), 1 if len(message) == 2 else 65):
            assert_stopped_before_opening(cheater, *play(cheater, flipping(number, bit)))


def test_a_changed_verdict_or_opened_share_never_gives_wrong_bits(cheater):
    sent = play(cheater)[1][cheater]
    for number in range(len(sent) - 4, len(sent)):
        for bit in range(16):
            results, _ = play(cheater, flipping(number, bit))
            assert any(isinstance(result, CheatingError) for result in results)
            assert all(isinstance(result, CheatingError) or result == RIGHT for result in results)


def test_a_message_of_another_size_is_a_failed_check(cheater):
    for number in range(len(play(cheater)[1][cheater]) - 4):
        results, sent = play(cheater, lambda at, message, number=number: message + b"\0" * (at == number))
        assert_stopped_before_opening(cheater, results, sent)


def as_cheater(cheater, misdeed):
    """The circuit, after which `misdeed(engine)` has changed the cheater's own software."""
    dealt = deal(INPUTS)

    def work(links):
        engine, held = ReplicatedEngine(links), dealt[links.seat]
        if links.seat == cheater:
            misdeed(engine, held)
        return engine.open(engine.and_(engine.and_(held[0], held[1]), ~held[2])).tobytes()

    return work


@pytest.mark.parametrize("share", range(2))
def test_flipping_a_bit_in_ones_own_input_share(cheater, share):
    """The two-party engine fell to this. The flip shows only where the other factor's share is set."""
    outcomes_seen = set()
    for bit in range(16):

        def flip(engine, held, bit=bit):
            held.held[share, 0, bit // 8] ^= 1 << bit % 8

        results, sent = play(cheater, work=as_cheater(cheater, flip))
        if results != [RIGHT] * 2:
            assert_stopped_before_opening(cheater, results, sent)
        outcomes_seen.add(type(results[0]))
    assert CheatingError in outcomes_seen


@pytest.fixture
def wrong_ands(monkeypatch):
    """`wrong_ands(step, places)` makes the calling party flip those bytes' lowest bits in that step's z."""
    own_share, plans = replicated._own_share, {}

    def with_errors(*rows):
        own_share(*rows)
        steps, step, places = plans.get(current_thread(), (count(), None, None))
        if next(steps) == step:
            rows[-1][places] ^= 1

    monkeypatch.setattr(replicated, "_own_share", with_errors)
    return lambda step, places: plans.update({current_thread(): (count(), step, places)})


def test_a_wrong_and_that_the_prover_believes_in(cheater, wrong_ands):
    """Unlike a message changed on its way, this leaves later gates and the other two proofs consistent."""
    work = as_cheater(cheater, lambda *_: wrong_ands(0, [0]))
    assert_stopped_before_opening(cheater, *play(cheater, work=work))


def test_errors_that_would_cancel_are_caught_in_every_proof_and_before_either_opening(
    cheater, wrong_ands, monkeypatch
):
    monkeypatch.setattr(replicated, "CHUNK", 256)
    dealt = deal(np.zeros((2, 128), np.uint8))
    for step in range(10):
        opened = [0, 0, 0]

        def work(links, step=step, opened=opened):
            engine, x = ReplicatedEngine(links), dealt[links.seat][0]
            if links.seat == cheater:
                wrong_ands(step, [0, 8])  # the same bit of two words
            for _ in range(2):
                for _ in range(5):
                    x = engine.and_(~x, dealt[links.seat][1])
                engine.open(x)
                opened[links.seat] += 1

        results, _ = play(cheater, work=work)
        assert ([type(result) for result in results], opened) == ([CheatingError] * 2, [step // 5] * 3)


def test_an_engine_whose_proof_has_failed_opens_nothing_when_asked_again(cheater, wrong_ands):
    dealt = deal(INPUTS)

    def work(links):
        engine, held = ReplicatedEngine(links), dealt[links.seat]
        if links.seat == cheater:
            wrong_ands(0, [0])
        product = engine.and_(engine.and_(held[0], held[1]), held[2])
        with suppress(CheatingError):
            return engine.open(product)
        return engine.open(product)

    assert_stopped_before_opening(cheater, *play(cheater, work=work))


def test_no_challenge_leaves_a_party_before_the_message_that_it_challenges(cheater):
    """A cheater that holds a message back learns no seed that it could fit the message to."""
    sent = play(cheater)[1][cheater]
    held_back = [number for number, message in enumerate(sent[:-4]) if len(message) in (2, 504)]
    for number in held_back:
        seeds = []

        def alter(sender, recipient, message, number=number, seeds=seeds, count=count()):  # noqa: B008
            if recipient == cheater and sender == (cheater - 1) % 3 and len(message) == 32:
                seeds.append(message)
            if sender == cheater and next(count) >= number and recipient == (cheater - 1) % 3:
                return None  # ends this direction, and the other goes on
            return message

        outcomes(circuit(), alter)
        matrices = sum(len(message) == 504 for message in sent[:number])
        assert len(seeds) <= (0 if len(sent[number]) == 2 else 1 + matrices)


def test_the_right_verifier_sends_the_prover_no_seed(cheater):
    received = {sender: [] for sender in range(3)}

    def record(sender, recipient, message):
        received[sender] += [message] * (recipient == cheater)
        return message

    run_three(circuit(), alter=record)
    seeds = [message for message in received[(cheater - 1) % 3][:-2] if len(message) == 32]
    assert len(seeds) == 4
    assert not any(seed[:16] in b"".join(received[(cheater + 1) % 3]) for seed in seeds)


def test_a_provers_secrets_come_from_the_key_that_the_verifier_lacks(cheater, monkeypatch):
    """With no gates but zeros, a matrix is its pad and a vector's end is its mask times the challenges."""
    prover, left, right = (cheater + 1) % 3, cheater, (cheater + 2) % 3
    fold, last = proof._Verifier.fold, proof._Verifier.result

    def run(keys):
        seen, seats = defaultdict(list), {}

        def note_fold(verifier, share, a, b, by):
            if by is a:
                seen[seats[current_thread()], "pads"].append(share.tobytes())
                seen[seats[current_thread()], "challenges"].append(a.tobytes() + b.tobytes())
            fold(verifier, share, a, b, by)

        def note_end(verifier):
            seen[seats[current_thread()], "ends"].append(last(verifier)[0])
            return last(verifier)

        def work(links):
            seats[current_thread()] = seat = links.seat
            sides = Rotation(links.previous, links.next), Rotation(links.next, links.previous)
            neighbours = map(proof.Neighbour, (keys[seat], keys[(seat + 1) % 3]), sides, strict=True)
            list(proof.prove_and_verify(proof.Gates(*np.zeros((6, 8), np.uint64)), *neighbours))

        monkeypatch.setattr(proof._Verifier, "fold", note_fold)
        monkeypatch.setattr(proof._Verifier, "result", note_end)
        run_three(work)
        pads, challenges = seen[left, "pads"][:2], seen[left, "challenges"]
        assert len(set(challenges)) == 4
        return {
            "pads": pads,
            "challenges": challenges,
            "u": seen[left, "ends"][1],
            "v": seen[right, "ends"][0],
        }

    def changed_by(seat):
        keys = [bytes([each]) * 32 for each in range(3)]
        before, keys[seat] = run(keys), b"another key"
        return {name for name, value in run(keys).items() if value != before[name]}

    assert changed_by(right) == {"pads", "v"}  # the key of the prover and its right verifier
    assert changed_by(prover) == {"u"}
    assert changed_by(left) == {"challenges", "u", "v"}  # the verifiers' key


def test_no_challenge_is_zero(cheater, monkeypatch):
    monkeypatch.setattr(proof.Keystream, "words", lambda _, count: np.arange(cheater, cheater + count) % 3)
    assert proof._challenge(b"seed").all()
