"""What the page refuses to take from the provider. Each test alters one reply on its way to the browser."""

import json

import pytest
from playwright.sync_api import expect
from support import harness
from support.member_pages import (
    altered,
    downloaded,
    enter,
    join,
    seal,
    see,
    signed_anew,
    submit,
    with_modules,
)

from peerveil.benchmarking.release import Release
from peerveil.benchmarking.submission import Receipt
from peerveil.identity.signed import DOCUMENT_VERSION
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
    with altered(page, "**/v1/periods?*", lambda reply: reply["periods"][-1].update(name=name)):
        enter(page, platform.url)
        see(page, "not in the programme's calendar")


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
    with altered(page, "**/v1/periods?*", lambda reply: reply["periods"][-1].update(own=None)):
        page.goto(platform.url)
        see(page, "The provider no longer has the answers")
        page.get_by_role("link", name="See or correct them first").click()
        see(page, "77 days")


def test_a_receipt_that_0_1_0_kept_in_the_clear_is_read(running):
    platform, page = running
    submit(page, platform.url, Days="78")
    receipt = json.loads(downloaded(page, "Save the receipt").read_text())
    kept = {key: receipt[key] for key in ("format", "receipt", "programme", "own_copy")}
    page.evaluate(
        with_modules('(kept) => exported.keyStore.put("receipt 2025-Q2", kept)', "protocol/store"), kept
    )
    page.goto(platform.url)
    assert json.loads(downloaded(page, "Receipt for 2025-Q2").read_text()) == kept


def test_nothing_that_the_provider_writes_becomes_markup(running):
    platform, page = running
    markup = '"><img src=x>'
    group = {"id": markup, "label": markup}

    def periods(reply):
        own = {"sequence": 1, "received_at": markup, "own_copy": "", "left_out": markup}
        reply["periods"][0].update(name=markup, own=own)

    with (
        altered(page, "**/v1/profile", lambda reply: reply | {"company": markup, "group": group}),
        altered(page, "**/v1/groups", lambda _: {"groups": [group | {"id": f"{markup}1"}]}),
        altered(page, "**/v1/periods?*", periods),
        altered(page, "**/v1/releases?*", lambda reply: reply | {"group": group}),
    ):
        for path in ("/", "/answers", "/report", "/company"):
            page.goto(platform.url + path)
            expect(page.locator("[data-view]:visible")).to_contain_text(markup)
            assert page.locator("main img").count() == 0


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
