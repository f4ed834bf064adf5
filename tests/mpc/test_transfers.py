import secrets

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from nacl import bindings as sodium
from support.two_parties import run_both

from peerveil.errors import ProtocolError
from peerveil.mpc import link, seed_trees
from peerveil.mpc.base_transfers import base_transfers
from peerveil.mpc.extension import PIECE, Extension
from peerveil.mpc.planes import unpack
from peerveil.mpc.transfers import WINDOW, Transfers

GENERATOR = sodium.crypto_scalarmult_ed25519_base_noclamp((1).to_bytes(32, "little"))
ORDER_TWO = (2**255 - 20).to_bytes(32, "little")
BAD_POINTS = {
    "identity": (1).to_bytes(32, "little"),
    "small order": ORDER_TWO,
    "outside the subgroup": sodium.crypto_core_ed25519_add(GENERATOR, ORDER_TWO),
    "off the curve": (2).to_bytes(32, "little"),
    "not canonical": b"\xff" * 32,
}


class Scripted:
    def __init__(self, *messages):
        self.messages = list(messages)

    def send(self, message):
        pass

    def receive(self):
        return self.messages.pop(0)


def is_balanced(array):
    bits = np.unpackbits(np.ascontiguousarray(array).view(np.uint8))
    return abs(bits.mean() - 0.5) < 4 / len(bits) ** 0.5  # eight standard deviations


def test_a_base_transfer_gives_the_chosen_key_of_fresh_pairs():
    choices = [0, 1, 1, 0], [1, 1, 0, 0]
    results = run_both(lambda party, channel: base_transfers(channel, choices[party]))
    for party in (0, 1):
        offered, chosen = results[1 - party][0], results[party][1]
        assert chosen == [pair[choice] for pair, choice in zip(offered, choices[party], strict=True)]
    assert len({key for offered, _ in results for pair in offered for key in pair}) == 16


@pytest.mark.parametrize("fault", BAD_POINTS)
def test_a_point_outside_the_group_is_refused(fault):
    for messages in ([BAD_POINTS[fault]], [GENERATOR, GENERATOR + BAD_POINTS[fault]]):
        with pytest.raises(ProtocolError, match="outside the Ed25519 group"):
            base_transfers(Scripted(*messages), [0, 1])


def test_a_seed_tree_is_rebuilt_but_for_one_seed():
    offered = [(secrets.token_bytes(16), secrets.token_bytes(16)) for _ in range(5)]
    seeds, message = seed_trees.grow(offered)
    assert len(set(seeds)) == 32
    for unknown in range(32):
        choices = [1 - (unknown >> level & 1) for level in range(5)]
        chosen = [pair[choice] for pair, choice in zip(offered, choices, strict=True)]
        assert seed_trees.rebuild(choices, chosen, message) == [seeds[unknown ^ i] for i in range(1, 32)]


def test_extended_transfers_differ_by_one_secret_and_never_repeat():
    def work(party, channel):
        extension = Extension(channel)
        choices, (chosen, offered) = (
            np.empty((2, PIECE // 64), np.uint64),
            np.empty((2, 2, PIECE, 2), np.uint64),
        )
        for piece in (0, 1):
            extension.choose(choices[piece], chosen[piece])
            extension.offer(offered[piece])
        return choices, chosen, offered, extension.delta

    first, second = run_both(work)
    assert not np.array_equal(first[3], second[3])
    for (choices, chosen, _, _), (_, _, offered, delta) in ((first, second), (second, first)):
        assert np.array_equal(chosen, offered ^ unpack(choices, PIECE)[..., None] * delta)
        assert is_balanced(choices) and is_balanced(chosen) and is_balanced(delta)
        assert len(np.unique(chosen)) == chosen.size


def test_pads_match_the_choice_and_the_other_pad_is_unrelated():
    count = 20_000

    def work(party, channel):
        transfers = Transfers(channel)
        return transfers.take_planes(300, 64), transfers.take_limbs(count, 6), transfers.take_limbs(count, 6)

    first, second = run_both(work)
    for (planes, *chooser), (offered, *sender) in ((first, second), (second, first)):
        assert np.array_equal(planes.chosen, offered.zero & ~planes.choices | offered.one & planes.choices)
        assert all(map(is_balanced, offered.zero ^ offered.one))
        for own, other in zip(chooser, sender, strict=True):
            assert np.array_equal(
                own.chosen, np.where(unpack(own.choices, count)[:, None], other.one, other.zero)
            )
        differences = np.vstack([pads.zero ^ pads.one for pads in sender]).view(np.uint64)
        assert len(np.unique(differences)) == differences.size


def test_a_pad_is_the_published_hash_under_a_key_that_moves_on():
    def work(party, channel):
        transfers = Transfers(channel)
        start = int.from_bytes(channel.received[-1])
        pads = transfers.take_limbs(2**14, 4)
        return start, transfers._chosen[PIECE - 2**14 : PIECE], pads.chosen

    start, blocks, pads = run_both(work)[0]
    for row, step in ((0, 1), (2**13 - 1, 1), (2**13, 2)):
        aes = Cipher(algorithms.AES((start + step).to_bytes(16)), modes.ECB()).encryptor()
        encrypted = np.frombuffer(aes.update(blocks[row].tobytes()), np.uint64)
        assert pads[row].tobytes() == (encrypted ^ blocks[row]).tobytes()


def test_refilling_the_stock_adds_no_wait():
    def work(party, channel):
        transfers = Transfers(channel)
        transfers.take_planes(PIECE // 64, 1)
        before = channel.flights
        for _ in range(10):
            transfers.exchange(b"step")
            transfers.take_planes(PIECE // 64, 1)
        return channel.flights - before

    assert run_both(work) == [10, 10]


def test_more_than_a_window_cannot_be_taken():
    with pytest.raises(ValueError, match="at once"):
        run_both(lambda party, channel: Transfers(channel).take_limbs(WINDOW + 1, 1))


def test_a_long_message_travels_in_parts():
    messages = [bytes([party]) * (2**24 + 5) for party in (0, 1)]
    assert run_both(lambda party, channel: link.exchange(channel, messages[party])) == messages[::-1]


@pytest.mark.parametrize("position", range(6))
@pytest.mark.parametrize("change", [lambda message: message[:-1], lambda message: message + b"\0"])
def test_a_message_of_the_wrong_length_is_refused_at_every_step(position, change):
    def work(party, channel):
        receive = channel.receive
        channel.receive = lambda: change(receive()) if len(channel.received) == position else receive()
        transfers = Transfers(channel)
        transfers.take_planes(1, 1)
        transfers.exchange(b"step")

    with pytest.raises(ProtocolError, match="were due"):
        run_both(work)
