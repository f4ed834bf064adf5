"""What the page refuses to take from the provider. Each test alters one reply on its way to the browser."""

import json
from contextlib import contextmanager

import pytest
from support import harness
from support.member_pages import enter, join, seal, see

from peerveil.benchmarking.release import Release
from peerveil.benchmarking.submission import PeriodKeys, Receipt
from peerveil.identity.signed import DOCUMENT_VERSION, Signed
from peerveil.programme.approval import Approval


@pytest.fixture(scope="module")
def running(browser, tmp_path_factory):
    platform = harness.Platform(tmp_path_factory.mktemp("platform"), harness.programme())
    platform.enrol(Retail=15)
    platform.play()
    platform.open("2025-Q2")
    page = browser.new_page()
    join(page, platform.invite(Retail=1)[0].link)
    yield platform, page
    platform.stop()


@contextmanager
def altered(page, address, alter):
    def answer(route):
        reply = route.fetch().json()
        route.fulfill(json=alter(reply) or reply)

    with page.route(address, answer):
        yield


def signed_anew(signed, document, signer, **changes):
    content = document.from_json(Signed.from_json(json.dumps(signed)).body).model_copy(update=changes)
    return json.loads(signer.sign(content).to_json())


def test_a_programme_that_the_authority_did_not_sign(running):
    platform, page = running
    for alter, message in [
        (
            lambda reply: signed_anew(reply, Approval, platform.provider.credentials),
            "not signed by the authority",
        ),
        (lambda reply: reply | {"body": reply["body"].replace("365", "366")}, "not signed by the authority"),
        (
            lambda reply: signed_anew(reply, Approval, platform.authority.signer, digest="0"),
            "another programme",
        ),
    ]:
        with altered(page, "**/v1/programmes/*", alter):
            enter(page, platform.url)
            see(page, message)


@pytest.mark.parametrize(
    ("version", "message"),
    [(DOCUMENT_VERSION + 1, "ask the operator to upgrade Peerveil"), ("9", "document is malformed")],
)
def test_a_document_of_a_newer_version_however_it_is_signed(running, version, message):
    platform, page = running

    def alter(reply):
        return {"body": json.dumps(json.loads(reply["body"]) | {"version": version}), "signatures": []}

    with altered(page, "**/v1/programmes/*", alter):
        enter(page, platform.url)
        see(page, message)


def test_a_certificate_of_another_root(running, make_platform):
    platform, page = running
    stranger = make_platform().authority.signer
    with altered(page, "**/v1/programmes/*", lambda reply: signed_anew(reply, Approval, stranger)):
        enter(page, platform.url)
        see(page, "not issued by this platform's authority")


@pytest.mark.parametrize("name", ["2024-Q4", "2025-06"])
def test_a_period_outside_the_calendar(running, name):
    platform, page = running
    with altered(page, "**/v1/periods", lambda reply: reply["periods"][-1].update(name=name)):
        enter(page, platform.url)
        see(page, "not in the programme's calendar")


def test_sealing_keys_that_the_trustee_did_not_give_for_this_period(running):
    platform, page = running
    for signer, changes, message in [
        (platform.provider.credentials, {}, "not signed by the trustee"),
        (platform.authority.trustee, {"period": "2025-Q1"}, "for another period or programme"),
    ]:

        def alter(reply, signer=signer, changes=changes):
            view = reply["periods"][-1]
            view["opening"] = signed_anew(view["opening"], PeriodKeys, signer, **changes)

        with altered(page, "**/v1/periods", alter):
            enter(page, platform.url, Days="5")
            seal(page)
            see(page, message)


def test_a_receipt_for_another_submission(running):
    platform, page = running
    signer = platform.provider.credentials
    with altered(page, "**/submission", lambda reply: signed_anew(reply, Receipt, signer, submission="0")):
        enter(page, platform.url, Days="5")
        seal(page)
        see(page, "The receipt is for another submission")


def test_a_submission_that_the_provider_has_lost(running):
    platform, page = running
    enter(page, platform.url, Days="77")
    seal(page)
    see(page, "sealed and sent")
    with altered(page, "**/v1/periods", lambda reply: reply["periods"][-1].update(own=None)):
        page.goto(platform.url)
        page.get_by_role("link", name="Send your answers again").click()
        see(page, "77 days")


def test_a_release_that_the_trustee_did_not_sign(running):
    platform, page = running

    def alter(reply):
        item = reply["releases"][0]
        item["release"] = signed_anew(item["release"], Release, platform.provider.credentials)

    with altered(page, "**/v1/releases?*", alter):
        page.goto(f"{platform.url}/report")
        see(page, "The release was not signed by the trustee")
        assert page.locator(".report").count() == 0


@pytest.mark.parametrize("name", ["panel", "constructor"])
def test_an_unknown_protocol_takes_no_answers_and_no_release_from_the_provider(running, name):
    platform, page = running
    unknown = platform.programme.model_copy(update={"protocol": name})

    def by_provider(reply):
        item = reply["releases"][0]
        item["release"] = signed_anew(item["release"], Release, platform.provider.credentials)

    def approved(reply):
        return signed_anew(reply, Approval, platform.authority.signer, programme=unknown)

    with altered(page, "**/v1/programmes/*", approved), altered(page, "**/v1/releases?*", by_provider):
        for path in ("/", "/answers", "/report"):
            page.goto(platform.url + path)
            see(page, "a protocol that this page does not know")
            assert page.locator(".report, #fields .answer").count() == 0


def test_a_server_that_is_not_the_invitations_authority(running, page, make_platform):
    platform, _ = running
    root = json.loads(make_platform().authority.signer.to_json())["root"]
    page.route(
        "**/v1/certificates",
        lambda route: route.fulfill(response=(reply := route.fetch()), json=reply.json() | {"root": root}),
    )
    page.goto(platform.invite(Retail=1)[0].link)
    page.get_by_role("button", name="Join").click()
    see(page, "not the authority that wrote the invitation")
