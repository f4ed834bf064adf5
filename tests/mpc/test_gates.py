import random

import numpy as np
import pytest
from support.two_parties import run_both

from peerveil.mpc import arithmetic
from peerveil.mpc.comparison import all_of, is_greater
from peerveil.mpc.planes import from_planes, pack, to_planes, unpack, widest
from peerveil.mpc.session import Session
from peerveil.mpc.sorting import merge_exchange, sort


def in_session(work):
    return run_both(lambda party, channel: work(Session(party, channel)))


def xor_shares(numbers):
    numbers = np.array(numbers, np.uint64)
    mask = np.random.default_rng(0).integers(2**64, size=numbers.shape, dtype=np.uint64)
    return mask, mask ^ numbers


def additive_shares(numbers, bits):
    rng = random.Random(0)
    mask = np.array([rng.getrandbits(bits) for _ in numbers], object)
    return mask, np.array(numbers, object) - mask


def test_planes_hold_one_bit_of_every_number():
    numbers = xor_shares([0] * 150)[0]
    planes = to_planes(numbers, 64)
    assert np.array_equal(unpack(planes, 150), numbers >> np.arange(64, dtype=np.uint64)[:, None] & 1)
    assert np.array_equal(from_planes(planes, 150), numbers)


def test_opening_adds_the_shares():
    shares = {"a": 2**70 - 1, "b": -5}, {"a": 3, "b": 2**69}
    assert in_session(lambda s: s.open(shares[s.party], 70)) == [{"a": 2, "b": 2**69 - 5}] * 2


def test_comparison_at_every_width_and_deciding_bit():
    rng, cases = random.Random(0), []
    for width in range(1, 65):
        for bit in range(width):
            x = rng.getrandbits(width)
            cases += [(x, x ^ 1 << bit ^ rng.getrandbits(bit), width), (x, x, width)]
    left, right, widths = zip(*cases, strict=True)
    shares, widths = xor_shares([left, right]), widest(np.array(widths, np.uint8))
    first, second = in_session(lambda s: is_greater(s, *(to_planes(x, 64) for x in shares[s.party]), widths))
    assert unpack(first ^ second, len(cases)).tolist() == [x > y for x, y, _ in cases]


def test_all_of_is_the_and_of_an_odd_number_of_planes():
    shares = xor_shares(to_planes(np.arange(128, dtype=np.uint64), 7))
    first, second = in_session(lambda s: all_of(s, shares[s.party]))
    assert unpack(first ^ second, 128).tolist() == [0] * 127 + [1]


@pytest.mark.parametrize("size", range(1, 19))
def test_the_network_sorts_every_column_of_zeros_and_ones(size):
    wires = pack((np.arange(2**size) >> np.arange(size)[:, None] & 1).astype(bool))
    for lower, upper in merge_exchange(np.array([size])):
        wires[lower], wires[upper] = wires[lower] & wires[upper], wires[lower] | wires[upper]
    assert not (wires[:-1] & ~wires[1:]).any()


def test_the_network_sorts_columns_of_every_size_side_by_side():
    sizes = np.arange(1, 1001)
    columns = [np.random.default_rng(size).permutation(size) for size in sizes]
    numbers = np.concatenate(columns)
    for lower, upper in merge_exchange(sizes):
        assert np.bincount(np.concatenate((lower, upper))).max() == 1
        pair = numbers[lower], numbers[upper]
        numbers[lower], numbers[upper] = np.minimum(*pair), np.maximum(*pair)
    assert np.array_equal(numbers, np.concatenate([np.arange(size) for size in sizes]))


def test_a_short_column_costs_no_more_beside_a_long_one():
    def comparisons(*sizes):
        return sum(len(lower) for lower, _ in merge_exchange(np.array(sizes)))

    assert comparisons(16) == 63
    assert comparisons(16, 50, 1000) == 63 + comparisons(50) + comparisons(1000)


def test_sorting_shares_of_mixed_sizes_and_widths():
    rng = random.Random(0)
    shapes = [(rng.randint(1, 40), width) for width in range(1, 65)]
    columns = [[rng.getrandbits(width) for _ in range(size)] for size, width in shapes]
    shares = xor_shares([x for column in columns for x in column])
    sizes, widths = np.array(shapes).T
    in_session(lambda s: sort(s, shares[s.party], sizes, widths.astype(np.uint8)))
    assert (shares[0] ^ shares[1]).tolist() == [x for column in columns for x in sorted(column)]


@pytest.mark.parametrize("bits", [11, 32, 65, 128, 164])
def test_lifting_and_squaring_are_exact(bits):
    rng = random.Random(bits)
    cases = [(x, w) for w in range(1, 65) for x in (0, 2**w - 1, rng.getrandbits(w))] + [(5, 3)]
    numbers, widths = zip(*cases, strict=True)
    shares, widths, rows = xor_shares(numbers), np.array(widths, np.uint8), np.arange(len(cases))

    def work(session):
        values = arithmetic.lift(session, shares[session.party], widths, bits)
        squares = arithmetic.square_lifted(session, shares[session.party], widths, values)
        values, squares = (arithmetic.sums(limbs, rows, rows + 1) for limbs in (values, squares))
        return np.array([values, squares, arithmetic.square(session, values, bits)])

    squares = [x * x % 2**bits for x in numbers]
    assert (sum(in_session(work)) % 2**bits).tolist() == [[x % 2**bits for x in numbers], squares, squares]


@pytest.mark.parametrize("bits", [2, 11, 64, 65, 164])
def test_the_sign_holds_to_the_ends_of_the_ring(bits):
    numbers = [-(2 ** (bits - 1)), -1, 0, 1, 2 ** (bits - 1) - 1] * 20
    shares = additive_shares(numbers, bits)
    first, second = in_session(lambda s: arithmetic.is_negative(s, shares[s.party], bits))
    assert (first ^ second).tolist() == [x < 0 for x in numbers]
