from functools import partial

import numpy as np
import pytest

from peerveil.clustering import paillier
from peerveil.clustering.consent import describe_job
from peerveil.clustering.in_memory import LocalSignatures, run_job
from peerveil.clustering.mediator import MediatorState, largest_message, step
from peerveil.clustering.messages import Advertisement, Kind, centres_ring, decode_table
from peerveil.clustering.party import Party
from peerveil.clustering.spec import JobSpec, Method
from peerveil.errors import ProtocolError, StateError, VerificationError
from peerveil.mpc.masking import MaskKey, Ring


def record(spec, rows):
    rounds = []
    run = run_job(spec, rows, lambda messages, replies: rounds.append((messages, replies)))
    return run, rounds


def sent(rounds, kind, party="a"):
    return [messages[party][1:] for messages, _ in rounds if messages[party][0] == kind]


def parties_of(specs, rows):
    keys = LocalSignatures()
    members = zip("abc", specs, rows, strict=True)
    return {
        name: Party(spec, name, own, partial(keys.sign, name), keys.verify) for name, spec, own in members
    }


@pytest.mark.parametrize("method", Method)
def test_a_restarted_mediator_repeats_itself_and_names_whoever_errs(method, job):
    spec, rows = job(method, max_iter=2)
    spec, stored = JobSpec.from_json(spec.to_json()), MediatorState().to_json()
    for messages, replies in record(spec, rows)[1]:
        state, own = MediatorState.from_json(stored), messages["b"]
        for faulty in (b"", own[:-1], own + b"x", b"\xff" + own[1:], bytes([own[0] % 7 + 1]) + own[1:]):
            with pytest.raises(ProtocolError, match=r"^'b' sent"):
                step(spec, state, messages | {"b": faulty})
        with pytest.raises(ProtocolError, match="No message came from 'c'"):
            step(spec, state, {name: messages[name] for name in "ab"})
        with pytest.raises(ProtocolError, match="'d' is not a party"):
            step(spec, state, messages | {"d": own})
        assert max(map(len, messages.values())) <= largest_message(spec)
        state, repeated = step(spec, state, messages)
        assert repeated == replies
        stored = state.to_json()
    with pytest.raises(StateError):
        step(spec, state, messages)


@pytest.mark.parametrize("method", ["masked", "private", "central", "distributed-projection"])
def test_a_party_refuses_a_cut_reply_in_every_round_and_stays_failed(method, job):
    spec, rows = job(method, max_iter=1)
    for fault_at, (_, replies) in enumerate(record(spec, rows)[1]):
        if not replies["b"]:
            continue
        parties, state = parties_of([spec] * 3, rows), MediatorState()
        state, replies = step(spec, state, {name: party.start() for name, party in parties.items()})
        for _ in range(fault_at):
            state, replies = step(
                spec, state, {name: parties[name].answer(replies[name]) for name in parties}
            )
        with pytest.raises(ProtocolError):
            parties["b"].answer(replies["b"][:-1])
        with pytest.raises(StateError):
            parties["b"].answer(replies["b"])


def test_a_party_refuses_a_key_that_the_mediator_swapped(job):
    spec, rows = job("masked")
    parties = parties_of([spec] * 3, rows)
    messages = {name: party.start() for name, party in parties.items()}
    swapped = Advertisement.from_json(messages["b"][1:]).model_copy(update={"mask_key": MaskKey().public})
    _, replies = step(spec, MediatorState(), messages | {"b": Kind.KEYS.message(swapped.to_json())})
    with pytest.raises(VerificationError, match="'b'"):
        parties["a"].answer(replies["a"])
    with pytest.raises(ProtocolError):
        parties["b"].answer(replies["b"])


def test_a_party_refuses_a_peer_that_consented_to_another_job(job):
    spec, rows = job("private")
    parties = parties_of([spec, spec, spec.model_copy(update={"colluders": 2})], rows)
    _, replies = step(spec, MediatorState(), {name: party.start() for name, party in parties.items()})
    with pytest.raises(VerificationError, match="'c'"):
        parties["a"].answer(replies["a"])


def test_masks_hide_each_partys_totals_and_ignore_the_seed(job):
    spec, rows = job("masked")
    first, second = (sent(record(spec, rows)[1], Kind.SUM) for _ in range(2))
    plain = sent(record(spec.model_copy(update={"method": Method.DISTRIBUTED}), rows)[1], Kind.SUM)
    values = [np.frombuffer(b"".join(vectors[1:]), "<i8") for vectors in (first, second, plain)]
    assert (values[0] != values[1]).all()
    assert (values[0] != values[2]).all()


def test_the_projection_and_the_final_centres_are_kept_from_the_mediator(job):
    spec, rows = job("central-projection")
    (first, rounds), (second, _) = record(spec, rows), record(spec, rows)
    matrices = [outcome.space.projection for outcome in [*first.outcomes, second.outcomes[0]]]
    assert np.array_equal(matrices[0], matrices[2])
    assert not np.allclose(matrices[0], matrices[3])
    counts = centres_ring(spec).decode(rounds[-1][1]["a"])[4::5]
    assert min(map(abs, counts)) > 90


def test_rows_leave_with_fresh_noise_of_the_stated_size(job):
    values = np.random.default_rng(0).normal(size=(9000, 2)) * [1, 1000]
    spec, rows = job("central-noise", values, noise=0.3)
    first, second = (decode_table(sent(record(spec, rows)[1], Kind.ROWS)[0], 2) for _ in range(2))
    assert np.allclose((first - second).std(axis=0) / np.sqrt(2), [0.3, 300], rtol=0.1)


def test_packed_paillier_adds_the_most_parties_without_overflow():
    key, ring = paillier.PrivateKey(), Ring(64, 50)
    vector = ring.encode([-1] * 48 + [5, 0])
    encrypted = key.public.encrypt(ring, vector)
    assert len(encrypted) == 2 * 768
    assert encrypted != key.public.encrypt(ring, vector)
    summed = key.public.add([key.public.parse(encrypted)] * 32)
    assert ring.decode(key.decrypt(ring, summed)) == [-32] * 48 + [160, 0]
    with pytest.raises(ProtocolError, match="3072 bits"):
        paillier.PublicKey(b"\0" + key.public.encoded[1:])


@pytest.mark.parametrize("method", Method)
def test_the_description_says_whether_rows_leave(method, job):
    text = " ".join(describe_job(job(method)[0]))
    assert ("All your rows leave" in text) == method.startswith("central")
    assert ("epsilon 1 and delta 1e-06" in text) == (method == "private")
