"""What makes a panel, and a document from one of its seats, valid."""

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import ValidationError

from peerveil.clock import system_clock
from peerveil.errors import ProtocolError, RefusedError, UpgradeError, VerificationError
from peerveil.identity.attestation import Statement
from peerveil.identity.certificates import Role, create_root, issue
from peerveil.identity.cosigned import Cosigned
from peerveil.identity.credentials import Credentials, new_key, public_key
from peerveil.identity.panel import Panel, Party, Seat, verify_panel
from peerveil.identity.signed import Trust

ROOT_KEY = ec.generate_private_key(ec.SECP256R1())
TRUST = Trust(create_root(ROOT_KEY, system_clock()))


def certified(role, key=None, root_key=ROOT_KEY):
    key = key or new_key()
    certificate = issue(root_key, public_key(key), role, "someone", system_clock())
    return Credentials(provider="", authority="", root=TRUST.root, certificate=certificate, key=key)


PROVIDER, FIRST, SECOND = THREE = [certified(seat.role) for seat in Seat]
STATEMENT = Statement.of(b"anything")


def panel_of(parties, number=1):
    seats = [Party(name=f"Party {n}", certificate=each.certificate) for n, each in enumerate(parties)]
    return Panel(number=number, seats=seats)


def signed_by(parties, document):
    return Cosigned.of(*(party.sign(document) for party in parties))


def test_a_panel_that_all_three_signed_verifies_and_knows_their_seats():
    sent = signed_by(THREE, panel_of(THREE)).to_json()
    panel = verify_panel(TRUST, Cosigned.from_json(sent))
    assert [panel.seat_of(party.certificate) for party in THREE] == [0, 1, 2]
    with pytest.raises(RefusedError, match="no seat on panel 1"):
        panel.seat_of(certified(Role.INVITED_TRUSTEE).certificate)


@pytest.mark.parametrize(
    "parties",
    [
        pytest.param([PROVIDER, FIRST, certified(Role.TRUSTEE)], id="the authority's trustee twice"),
        pytest.param([PROVIDER, certified(Role.INVITED_TRUSTEE), SECOND], id="two invited trustees"),
        pytest.param([PROVIDER, SECOND, FIRST], id="trustees swapped"),
        pytest.param([PROVIDER, FIRST, certified(Role.MEMBER)], id="a member"),
        pytest.param([PROVIDER, FIRST, certified(Role.INVITED_TRUSTEE, FIRST.key)], id="one key twice"),
        pytest.param(
            [PROVIDER, FIRST, certified(Role.INVITED_TRUSTEE, None, ec.generate_private_key(ec.SECP256R1()))],
            id="another root",
        ),
    ],
)
def test_a_panel_with_a_wrong_seat_is_refused(parties):
    with pytest.raises(VerificationError):
        verify_panel(TRUST, signed_by(parties, panel_of(parties)))


@pytest.mark.parametrize(
    "signers",
    [
        pytest.param([PROVIDER, FIRST], id="two of three"),
        pytest.param([PROVIDER, FIRST, FIRST], id="one twice"),
        pytest.param([PROVIDER, SECOND, FIRST], id="out of order"),
        pytest.param([PROVIDER, FIRST, certified(Role.INVITED_TRUSTEE)], id="a trustee without the seat"),
    ],
)
def test_nothing_counts_as_signed_by_all_without_each_seats_own_signature(signers):
    with pytest.raises(VerificationError):
        verify_panel(TRUST, signed_by(signers, panel_of(THREE)))
    with pytest.raises(VerificationError):
        panel_of(THREE).verify_from_all(TRUST, signed_by(signers, STATEMENT), Statement)
    assert panel_of(THREE).verify_from_all(TRUST, signed_by(THREE, STATEMENT), Statement) == STATEMENT


def test_signatures_on_different_bodies_do_not_combine():
    parts = [PROVIDER.sign(panel_of(THREE)), FIRST.sign(panel_of(THREE)), SECOND.sign(panel_of(THREE, 2))]
    with pytest.raises(VerificationError, match="different texts"):
        Cosigned.of(*parts)
    with pytest.raises(VerificationError, match="not signed by the invited trustee"):
        verify_panel(TRUST, Cosigned.of(*(part.model_copy(update={"body": parts[0].body}) for part in parts)))


def test_a_document_from_one_seat_is_not_taken_for_anothers():
    panel, signed = panel_of(THREE), SECOND.sign(STATEMENT)
    assert panel.verify_from(Seat.INVITED_TRUSTEE, TRUST, signed, Statement) == STATEMENT
    with pytest.raises(VerificationError, match=r"authority's trustee \(Party 1\)"):
        panel.verify_from(Seat.AUTHORITY_TRUSTEE, TRUST, signed, Statement)


@pytest.mark.parametrize("part", [{"signature": bytes(65)}, {"certificate": bytes(1025)}])
def test_a_cosigned_document_has_the_limits_of_a_signed_one(part):
    whole = signed_by(THREE, STATEMENT)
    padded = whole.model_copy(update={"signatures": (whole.signatures[0].model_copy(update=part),)})
    with pytest.raises(ProtocolError, match="at most"):
        Cosigned.from_json(padded.to_json())


def test_a_newer_cosigned_document_asks_for_an_upgrade():
    newer = signed_by(THREE, STATEMENT).model_copy(update={"body": '{"version":99}'})
    with pytest.raises(UpgradeError):
        Cosigned.from_json(newer.to_json())


@pytest.mark.parametrize("name", ["", " ", "A\nB", "Uni\u202eversity", "A\x00", "x" * 201])
def test_a_name_with_hidden_characters_is_refused(name):
    with pytest.raises(ValidationError, match="visible characters"):
        Party(name=name, certificate=b"")
