"""Damage to valid inputs, and a search for any outcome other than success or a PeerveilError.

PEERVEIL_FUZZ=50 makes every search fifty times as long.
"""

import base64
import json
import os
import traceback
from contextlib import suppress

from cryptography.exceptions import InvalidSignature
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from peerveil.errors import PeerveilError
from peerveil.identity.signed import Document, Signed, signed_bytes

EFFORT = int(os.environ.get("PEERVEIL_FUZZ", "1"))
TEXTS = (
    *(
        "",
        " ",
        "\0",
        "a\0b",
        "\ud800",
        "é" * 501,
        "\U0001f600" * 500,
        "../x",
        "%",
        "\r\n",
        "\x1b[2J",
        "٣",
        "²",
    ),
    *("-1", "0", "1/0", "NaN", "inf", "1e999999", "1e-999999", "9" * 19, "9" * 5000, "0" * 64, "A" * 43),
    *("2025-Q2", "2025", "2999-Q4", "0001-01-01", "9999-12-31"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "9999-12-31T23:59:59Z"),
)
NUMBERS = (-1, 0, 1, 2, 1000, 2**31, 2**63, -(2**63) - 1, 10**400, 0.5, 1e308, float("nan"), float("inf"))
_ANYTHING = (*TEXTS, *NUMBERS, None, True, [], {}, [[]], {"\0": "\0"})


def damaged_bytes(random, data):
    start, size = random.randrange(len(data) + 1), random.choice((1, 1, 2, 4, 32, len(data)))
    part = data[start : start + size]
    text = random.choice(TEXTS).encode(errors="replace")
    same_size = (bytes(len(part)), b"\xff" * len(part), random.randbytes(len(part)))
    if random.random() < 0.1:
        return random.choice((b"\0", b"\xff")) * len(data)
    return data[:start] + random.choice((*same_size, *same_size, b"", part * 2, text)) + data[start + size :]


def damaged(random, data, signers=()):
    """JSON mostly stays JSON. A document that one of `signers` signed is changed inside and signed anew."""
    with suppress(ValueError):
        if random.random() < 0.9:
            return json.dumps(
                damaged_value(random, json.loads(data), signers), separators=(",", ":")
            ).encode()
    return damaged_bytes(random, data)


def damaged_value(random, value, signers=()):
    if isinstance(value, dict) and value and random.random() < 0.95:
        if "signature" in value and random.random() < 0.8 and (anew := _signed_anew(random, value, signers)):
            return anew
        key = random.choice(list(value))
        if random.random() < 0.1:
            return {name: each for name, each in value.items() if name != key}
        if random.random() < 0.05:
            return value | {random.choice(TEXTS): value[key]}
        return value | {key: damaged_value(random, value[key], signers)}
    if isinstance(value, list) and value and random.random() < 0.95:
        place = random.randrange(len(value))
        changed = [damaged_value(random, value[place], signers)]
        return value[:place] + random.choice((changed, changed, [], [value[place]] * 2)) + value[place + 1 :]
    if isinstance(value, str) and random.random() < 0.9:
        with suppress(ValueError):
            if len(value) > 40 and random.random() < 0.5:
                return base64.urlsafe_b64encode(
                    damaged_bytes(random, base64.urlsafe_b64decode(value))
                ).decode()
        return random.choice(TEXTS)
    return random.choice(NUMBERS if isinstance(value, int | float) and random.random() < 0.9 else _ANYTHING)


def _signed_anew(random, value, signers):
    with suppress(PeerveilError):
        signed = Signed.from_json(json.dumps(value))
        for signer in (each for each in signers if each.certificate == signed.certificate):
            for kind in _kinds(Document):
                with suppress(InvalidSignature):
                    signer.holder.key.verify(signed.signature, signed_bytes(kind, signed.body))
                    body = json.dumps(
                        damaged_value(random, json.loads(signed.body), signers), separators=",:"
                    )
                    signature = signer.signing_key.sign(signed_bytes(kind, body))
                    return value | {"body": body, "signature": base64.urlsafe_b64encode(signature).decode()}
    return None


def _kinds(document):
    return [kind for each in document.__subclasses__() for kind in (each.kind, *_kinds(each))]


def search(attempt, runs):
    """Calls `attempt(random)`, and fails with a traceback for each place that raised anything else."""
    faults, refusals = {}, []

    @settings(max_examples=runs * EFFORT, suppress_health_check=list(HealthCheck))
    @given(st.randoms(use_true_random=True))
    def run(random):
        try:
            attempt(random)
        except PeerveilError as error:
            refusals.append(error)
        except Exception as error:
            ours = [
                frame for frame in traceback.extract_tb(error.__traceback__) if "peerveil" in frame.filename
            ]
            faults[type(error), ours and str(ours[-1])] = (
                "".join(traceback.format_list(ours[-3:])) + f"{error!r:.300}"
            )

    run()
    assert not faults, "\n\n".join(faults.values())
    assert refusals, "no damage was ever noticed, so it cannot have reached the decoder"
