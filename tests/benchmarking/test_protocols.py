"""The protocols' declarations, and what they refuse."""

from typing import get_args

import pytest
from support import harness
from support.panel_in_memory import PanelInMemory
from support.sample_reports import entry, kpi, report

from peerveil.benchmarking.protocols import MEMBERS, PROTOCOLS, TRUSTEE, protocol_of
from peerveil.errors import InputError, ProtocolError, VerificationError
from peerveil.identity.cosigned import Cosigned
from peerveil.programme.approval import Approval
from peerveil.programme.programme import Programme, ProtocolName, parse_programme, programme_toml
from peerveil.provider.protocols import STEPS
from peerveil.reports.html import render_html
from peerveil.transport.client import Client
from peerveil.transport.member_api import Done

UNKNOWN = Programme.model_construct(**dict(harness.programme()) | {"protocol": "panel"})


def test_each_name_that_a_programme_may_give_has_a_declaration_and_steps():
    assert list(PROTOCOLS) == list(get_args(ProtocolName))
    assert list(STEPS) == list(PROTOCOLS.values())


def test_a_release_needs_the_signers_of_its_protocol_and_no_other_will_do():
    world, old = PanelInMemory(), entry(kpi()).release
    new, (provider, trustee, invited) = world.release(["0"]), world.parties
    assert TRUSTEE.verify_release(world.trust, world.cosign(new), world.panel) == new
    assert TRUSTEE.verify_release(world.trust, trustee.sign(old), None) == old
    assert MEMBERS.verify_release(world.trust, provider.sign(old), None) == old
    for protocol, signed in [
        *((TRUSTEE, party.sign(old)) for party in (provider, invited)),
        *((TRUSTEE, party.sign(new)) for party in world.parties),
        (TRUSTEE, Cosigned.of(provider.sign(new), trustee.sign(new))),
        (TRUSTEE, world.cosign(new.model_copy(update={"panel": "0" * 64}))),
        (MEMBERS, trustee.sign(old)),
        (MEMBERS, provider.sign(new)),
        (MEMBERS, world.cosign(new)),
    ]:
        with pytest.raises(VerificationError, match="so it is not used"):
            protocol.verify_release(world.trust, signed, world.panel)


def test_an_unknown_protocol_is_refused_in_a_file_and_in_memory():
    with pytest.raises(InputError, match="protocol: Input should be"):
        parse_programme(programme_toml(UNKNOWN))
    with pytest.raises(ProtocolError, match="protocol that this version does not know"):
        protocol_of(UNKNOWN)
    with pytest.raises(ProtocolError, match="protocol that this version does not know"):
        render_html(report(entry(kpi()).model_copy(update={"programme": UNKNOWN})))


def test_an_unknown_protocol_is_refused_although_the_authority_signed_it(platform, monkeypatch):
    [member] = platform.enrol(Retail=1)
    signed = platform.authority.signer.sign(Approval.of(UNKNOWN, platform.clock()))
    with pytest.raises(ProtocolError, match=r"programme\.protocol"):
        platform.as_trustee.send("POST", "/v1/trustee/programmes", signed, Done)
    assert platform.operator.status().programme == platform.programme.digest
    monkeypatch.setattr(Client, "request", lambda *_: signed.to_json())
    with pytest.raises(ProtocolError, match=r"programme\.protocol"):
        member.programme(UNKNOWN.digest)
