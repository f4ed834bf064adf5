"""Follows marker answers through all that the provider and the trustees receive, open, store and log."""

import base64
import itertools
import logging
import random
import re
import subprocess
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from sqlalchemy import select
from support import harness, reference
from support.expected import draw_keys, expected_of, subject_of

from peerveil.identity.seals import SealingKey
from peerveil.mpc.replicated import ReplicatedEngine
from peerveil.programme.record import pack
from peerveil.provider import schema
from peerveil.storage.lasting_keys import StoredKeys
from peerveil.transport.request_metrics import RequestMetrics
from peerveil.trustee import schema as trustee_schema

KPIS = [
    {"name": name, "range": [-(10**15), 10**15], "decimals": 3, "better": "higher"}
    for name in ("Everyone", "Twelve", "Nine", "Dominated")
]


def marker_answers(count):
    chance = random.Random(7)
    answered = {"Everyone": count, "Twelve": 12, "Nine": 9, "Dominated": count}
    answers = [
        {
            name: Decimal(chance.randrange(10**15, 10**16)).scaleb(-3)
            for name, limit in answered.items()
            if member < limit
        }
        for member in range(count)
    ]
    answers[0]["Dominated"] *= 90
    return answers


def layers(data):
    """The bytes, and whatever base64 inside them stands for, at any depth."""
    yield data
    for run in re.findall(rb"[A-Za-z0-9+/_-]{16,}", data):
        for start in range(4):
            aligned = run[start:][: (len(run) - start) // 4 * 4]
            yield from layers(base64.b64decode(aligned.translate(bytes.maketrans(b"-_", b"+/"))))


def found_markers(seen, kpis, answers):
    """Looks for each answer as text, and as an integer in either byte order at any bit offset."""
    haystack = b"".join(layer for data in seen for layer in layers(data))
    little, big = int.from_bytes(haystack, "little"), int.from_bytes(haystack, "big")
    binary, text = {}, {}
    for kpi in kpis:
        for value in (own[kpi.name] for own in answers if kpi.name in own):
            for number in (kpi.encode(value), int(value.scaleb(kpi.decimals))):
                binary |= {(number % 2**48).to_bytes(6, order): value for order in ("little", "big")}
                text |= {str(number).encode(): value, f"{value:f}".encode(): value}
    found = {value for needle, value in text.items() if needle in haystack}
    wanted = np.array([int.from_bytes(needle, "little") for needle in binary], np.uint64)
    for shift, (number, order) in itertools.product(range(8), ((little, "little"), (big, "big"))):
        view = (number >> shift).to_bytes(len(haystack), order) + bytes(2)
        windows = np.ndarray(len(view) - 7, "<u8", view, strides=(1,))
        likely = windows[np.isin(windows & 0xFFFFFF, wanted & 0xFFFFFF, kind="table")]
        hits = np.intersect1d(likely & 2**48 - 1, wanted)
        found.update(binary[int(hit).to_bytes(6, "little")] for hit in hits)
    return found


@pytest.fixture
def witness(monkeypatch, caplog):
    """All bytes in and out of both servers, all that is unsealed, and each party's opened values."""
    seen, opened = [], defaultdict(list)
    observe, unseal, open_shares = RequestMetrics.__call__, SealingKey.unseal, ReplicatedEngine.open

    async def tapped(self, scope, receive, send):
        def note(message):
            seen.append(bytes(message.get("body") or message.get("bytes") or b""))
            return message

        async def tapped_receive():
            return note(await receive())

        seen.append(repr([scope.get(key) for key in ("path", "query_string", "headers")]).encode())
        await observe(self, scope, tapped_receive, lambda message: send(note(message)))

    def noted_unseal(self, sealed, purpose):
        seen.append(secret := unseal(self, sealed, purpose))
        return secret

    def noted_open(self, bits):
        values = open_shares(self, bits)
        opened[self._links.seat].append(values.tobytes())
        return values

    monkeypatch.setattr(RequestMetrics, "__call__", tapped)
    monkeypatch.setattr(SealingKey, "unseal", noted_unseal)
    monkeypatch.setattr(ReplicatedEngine, "open", noted_open)
    caplog.set_level(logging.DEBUG, "peerveil")
    return seen, opened


def stored(platform):
    files = [
        file for role in ("provider", "authority", "trustee") for file in (platform.folder / role).iterdir()
    ]
    # In another process, since closing a database's file would drop this process's locks on it.
    return subprocess.run(["cat", *files], capture_output=True, check=True).stdout


def check_no_draw_is_seen(platform, release, seen, opened):
    """Every opened bit is one of the release's, which leaves none for a factor, a spread or a lower digit."""
    kpis, integers = platform.programme.kpis, []
    for kpi in kpis:
        figures, scale = release.figures[kpi.name], 10**kpi.decimals
        integers.append(figures.answers or 0)
        for name, value in figures.exact.items():
            code = value * scale**2 if name == "stddev" else (value - Fraction(kpi.range[0])) * scale
            integers.append(int(code * (1 if name in reference.LEVELS else 16)))
    assert int.from_bytes(opened).bit_count() == sum(each.bit_count() for each in integers)

    keys = draw_keys(platform.provider, platform.authority)
    pseudonyms = [member.credentials.holder.pseudonym for member in platform.members]
    _, draws = reference.draws_of(keys, release.period, subject_of("", pseudonyms), kpis[0], len(pseudonyms))
    needles = [int(draw * 2**48).to_bytes(6) for four in draws.values() for draw in four]
    haystack = b"".join(layer for data in seen for layer in layers(data))
    assert not any(needle in haystack for needle in (*needles, *keys))

    ledger = platform.authority.ledger, trustee_schema.lasting_keys, platform.authority.trustee
    with_provider, between_trustees = StoredKeys(*ledger).load().held
    assert (with_provider in haystack, between_trustees in haystack) == (True, False)


@pytest.mark.parametrize("figures", ["protected", "exact"])
def test_no_answer_or_draw_is_received_stored_logged_or_opened(witness, make_platform, caplog, figures):
    seen, opened = witness
    platform, answers = make_platform(kpis=KPIS, policy={"figures": figures}), marker_answers(22)
    platform.enrol(Retail=22)
    platform.open()
    for member, own in zip(platform.members, answers, strict=True):
        member.submit(own)
    seen.append(stored(platform))
    [release] = platform.release()
    platform.members[0].report()
    seen += [stored(platform), caplog.text.encode(), *opened[0]]

    assert sum(map(len, seen)) > 300_000, "the computation's messages were not recorded"
    assert "Released 1 of 1 rosters" in caplog.text
    assert opened[0] == opened[1] == opened[2] != []
    assert found_markers(seen, platform.programme.kpis, answers) == set()
    assert release.figures == expected_of(
        platform, release, dict(zip(platform.members, answers, strict=True))
    )
    assert [release.figures[name].withheld.get("mean") for name in ("Everyone", "Nine", "Dominated")] == [
        None,
        "too_few_answers",
        "dominance" if figures == "exact" else None,
    ]
    if figures == "protected":
        check_no_draw_is_seen(platform, release, seen, b"".join(opened[0]))


def test_the_search_would_find_a_leak():
    kpis, [own] = harness.programme(kpis=KPIS).kpis, marker_answers(1)
    record = pack(kpis, own, own)
    nested = (
        b'{"body":"x'
        + base64.urlsafe_b64encode(b'{"share":"' + base64.urlsafe_b64encode(record) + b'"}')
        + b'"}'
    )
    for leak in (record, nested, repr(own).encode()):
        assert found_markers([leak], kpis, [own]) == set(own.values())


def test_a_submission_has_one_size_whatever_it_holds(platform):
    [member] = platform.enrol(Retail=1)
    platform.open()
    answers = [{"Days": Decimal(0)}, {"Margin": Decimal("-99.9"), "Days": Decimal(365)}]
    assert len({len(platform.craft(member, answers=own).to_json()) for own in answers}) == 1


def test_shares_and_sealing_keys_are_gone_from_the_files_after_the_release(platform):
    platform.enrol(Retail=15)
    platform.open()
    platform.submit()
    with platform.provider.database.read() as provider, platform.authority.ledger.read() as ledger:
        secrets = [signed.signature for signed in provider.scalars(select(schema.sealed_shares.c.submission))]
        secrets = [base64.urlsafe_b64encode(signature) for signature in secrets]
        secrets += [
            provider.scalar(select(schema.periods.c.locked_key)),
            ledger.scalar(select(trustee_schema.periods.c.locked_key)),
        ]
    with platform.invited.ledger.read() as ledger:
        secrets.append(ledger.scalar(select(trustee_schema.periods.c.locked_key)))
    before = stored(platform)
    assert all(secret in before for secret in secrets)
    platform.release()
    after = stored(platform)
    assert not any(secret in after for secret in secrets)
    assert platform.members[3].report().entries[-1].answers == harness.answers_of(3)


def test_key_files_and_databases_are_private_to_their_owner(platform):
    platform.enrol(Retail=1)
    platform.open()
    platform.submit()
    assert [
        path for path in platform.folder.rglob("*") if path.is_file() and path.stat().st_mode & 0o077
    ] == []
