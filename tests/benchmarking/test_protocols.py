"""The protocols' declarations, and what they refuse."""

from dataclasses import replace
from typing import get_args

import pytest
from support import harness
from support.sample_reports import entry, kpi, report

from peerveil.benchmarking.protocols import MEMBERS, PROTOCOLS, TRUSTEE, protocol_of
from peerveil.errors import InputError, ProtocolError, VerificationError
from peerveil.identity.certificates import Role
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


def test_a_release_needs_each_signer_of_its_protocol_and_no_other_will_do(platform):
    release, trust = entry(kpi()).release, platform.provider.trust
    by_provider, by_trustee, by_authority = (
        signer.sign(release)
        for signer in (platform.provider.credentials, platform.authority.trustee, platform.authority.signer)
    )
    assert TRUSTEE.verify_release(trust, by_trustee) == MEMBERS.verify_release(trust, by_provider) == release
    both = replace(TRUSTEE, signers=(Role.TRUSTEE, Role.PROVIDER))
    for protocol, signed in [
        (TRUSTEE, by_provider),
        (TRUSTEE, by_authority),
        (MEMBERS, by_trustee),
        (both, by_trustee),
        (both, by_provider),
    ]:
        with pytest.raises(VerificationError, match="release was not signed by"):
            protocol.verify_release(trust, signed)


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
