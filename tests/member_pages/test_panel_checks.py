"""What the page refuses from one of three organisations. Each test alters a reply on its way."""

import json

import pytest
from playwright.sync_api import expect
from support import harness
from support.browser import check_page
from support.member_pages import altered, enter, join, press, seal, see, signed_anew, submit

from peerveil.benchmarking.period_keys import PeriodKey
from peerveil.benchmarking.release import Release, roster_digest
from peerveil.identity.certificates import Role, issue
from peerveil.identity.cosigned import Cosigned
from peerveil.identity.credentials import public_key
from peerveil.identity.panel import Panel, Party
from peerveil.programme.approval import Approval

PERIODS, RELEASES = "**/v1/periods?*", "**/v1/releases?*"


class Running(harness.Platform):
    """The page's member has sent twice to 2025-Q1, which is released. 2025-Q2 is open."""

    def __init__(self, folder, page):
        super().__init__(folder, harness.programme())
        self.page, self.sent = page, []
        self.parties = self.provider.credentials, self.authority.trustee, self.invited.credentials
        self.enrol(Retail=15)
        join(page, self.invite(Retail=1)[0].link)
        self.open()
        for days in ("5", "6"):
            submit(page, self.url, Days=days)
            self.sent.append(page.locator("#receipt code").inner_text())
        self.submit()
        self.release()
        self.open("2025-Q2")

    def cosigned(self, document, signers=None):
        return json.loads(Cosigned.of(*(each.sign(document) for each in signers or self.parties)).to_json())

    def refuses_keys(self, alter, message):
        with altered(self.page, PERIODS, lambda reply: alter(reply["periods"][-1]["keys"]) and None):
            enter(self.page, self.url, Days="7")
            press(self.page, "Check and seal")
            see(self.page, message)
            expect(self.page.get_by_role("button", name="Seal and send")).to_be_hidden()

    def reads_release(self, alter, message):
        with altered(self.page, RELEASES, lambda reply: alter(reply["releases"][0]) and None):
            self.page.goto(f"{self.url}/report")
            expect(self.page.locator("#report-notice")).to_contain_text(message)

    def refuses_release(self, alter, message):
        self.reads_release(alter, message)
        assert self.page.locator(".report").count() == 0

    def with_roster(self, *instead):
        """A release that all three signed, with these in place of the member's latest submission."""

        def alter(item):
            release = Release.from_json(item["release"]["body"])
            item["submissions"] = [each for each in item["submissions"] if each != self.sent[-1]] + [*instead]
            roster = roster_digest(release.programme, release.period, item["submissions"])
            item["release"] = self.cosigned(release.model_copy(update={"roster": roster}))

        return alter


@pytest.fixture(scope="module")
def running(browser, tmp_path_factory):
    platform = Running(tmp_path_factory.mktemp("platform"), browser.new_page())
    yield platform
    platform.stop()


def panel_of(signers, number=1):
    return Panel(
        number=number, seats=[Party(name="Example", certificate=each.certificate) for each in signers]
    )


def test_a_panel_that_one_organisation_did_not_sign(running):
    running.refuses_keys(lambda keys: keys["panel"]["signatures"].pop(), "panel lacks the signature of one")


def test_a_panel_whose_names_were_changed(running):
    def alter(keys):
        keys["panel"]["body"] = keys["panel"]["body"].replace("Example University", "Another University")

    running.refuses_keys(alter, "or was changed afterwards")


def test_a_panel_with_a_role_in_the_wrong_seat(running):
    signers = *running.parties[:2], running.members[0].credentials
    panel = running.cosigned(panel_of(signers), signers)
    running.refuses_keys(lambda keys: keys.update(panel=panel), "The panel does not seat")


def test_a_panel_that_seats_one_key_twice(running):
    provider, trustee, _ = running.parties
    again = issue(
        running.authority.root_key, public_key(trustee.key), Role.INVITED_TRUSTEE, "x", running.clock()
    )
    signers = provider, trustee, trustee.model_copy(update={"certificate": again})
    panel = running.cosigned(panel_of(signers), signers)
    running.refuses_keys(lambda keys: keys.update(panel=panel), "seats one key twice")


def test_fewer_than_three_keys(running):
    running.refuses_keys(lambda keys: keys["keys"].pop(), "lacks the key of one")


@pytest.mark.parametrize("seat", range(3))
def test_a_key_that_another_seat_signed(running, seat):
    def alter(keys):
        keys["keys"][seat] = signed_anew(keys["keys"][seat], PeriodKey, running.parties[seat - 1])

    running.refuses_keys(alter, "The period key was not signed by")


def test_a_key_of_a_certified_trustee_that_has_no_seat(running):
    outsider = running.join_trustee("Outsider").credentials

    def alter(keys):
        keys["keys"][2] = signed_anew(keys["keys"][2], PeriodKey, outsider)

    running.refuses_keys(alter, "not signed by the invited trustee (Example University)")


@pytest.mark.parametrize(
    "change", [{"period": "2025-Q1"}, {"programme": "0" * 64}, {"panel": "0" * 64}], ids=min
)
def test_a_key_for_another_period_programme_or_panel(running, change):
    def alter(keys):
        keys["keys"][1] = signed_anew(keys["keys"][1], PeriodKey, running.parties[1], **change)

    running.refuses_keys(alter, "is for another period, programme or panel")


def test_another_panel_than_the_one_shown(running):
    page, other = running.page, panel_of(running.parties, 2)

    def alter(reply):
        keys = reply["periods"][-1]["keys"]
        pairs = zip(keys["keys"], running.parties, strict=True)
        keys["keys"] = [signed_anew(key, PeriodKey, party, panel=other.digest) for key, party in pairs]
        keys["panel"] = running.cosigned(other)

    enter(page, running.url, Days="7")
    press(page, "Check and seal")
    see(page, "Example University")
    with altered(page, PERIODS, alter):
        press(page, "Seal and send")
        see(page, "have changed since they were shown to you, so nothing was sent")


def test_the_group_that_is_signed_is_the_one_shown(running):
    page = running.page
    with altered(page, "**/v1/profile", lambda reply: reply["group"].update(label="Shown")):
        enter(page, running.url, Days="7")
        press(page, "Check and seal")
        see(page, "your peer group is Shown")
    press(page, "Seal and send")
    see(page, "Your group has changed since it was shown to you")


def test_a_release_with_two_signatures(running):
    running.refuses_release(lambda item: item["release"]["signatures"].pop(), "lacks the signature of one")


def test_a_release_whose_signatures_are_for_another_text(running):
    def alter(item):
        true = item["release"]
        true["signatures"] = [each | {"body": true["body"]} for each in true["signatures"]]
        true["body"] = true["body"].replace('"members":16', '"members":17')

    running.refuses_release(alter, "or was changed afterwards")


def test_a_release_that_names_another_panel_than_signed_it(running):
    other = running.cosigned(panel_of(running.parties, 2))
    with altered(running.page, "**/v1/panels/*", lambda _: other):
        running.refuses_release(lambda _: None, "does not bear the signatures that its protocol needs")


@pytest.mark.parametrize(
    ("seat", "changes", "message"),
    [
        (1, {}, "does not bear the signatures that its protocol needs"),
        (1, {"panel": None}, "were sealed to three organisations, and the release bears one signature"),
        (0, {"panel": None}, "The release was not signed by the trustee"),
    ],
)
def test_a_release_that_one_organisation_signed_alone(running, seat, changes, message):
    def alter(item):
        item["release"] = signed_anew(item["release"], Release, running.parties[seat], **changes)

    running.refuses_release(alter, message)


def test_a_release_with_one_signature_that_is_said_not_to_count_the_member(running):
    def alter(item):
        item["release"] = signed_anew(item["release"], Release, running.parties[1], panel=None)
        item["counted"] = False

    running.reads_release(alter, "no submission of yours was counted. Tell the authority.")


def test_a_release_that_the_provider_signed_alone_under_another_programme(running):
    other = harness.programme(protocol="members")
    approval = running.authority.signer.sign(Approval.of(other, running.clock()))

    def alter(item):
        changes = {"panel": None, "programme": other.digest}
        item["release"] = signed_anew(item["release"], Release, running.parties[0], **changes)
        item["counted"] = False

    page, path = running.page, f"**/v1/programmes/{other.digest}"
    with (
        altered(page, path, lambda _: json.loads(approval.to_json())),
        altered(page, f"{path}/periods/*", lambda _: {"confirmed": True}),  # the authority's answer
    ):
        running.refuses_release(alter, "the release bears one signature")


def test_another_roster_than_the_release_names(running):
    running.refuses_release(lambda item: item["submissions"].pop(), "another roster than the release names")


def test_a_release_that_counted_a_replaced_submission(running):
    running.reads_release(running.with_roster(running.sent[0]), "counted a submission that you had replaced")


def test_a_release_without_the_submission_that_has_a_receipt(running):
    running.reads_release(running.with_roster(), "no submission of yours was counted. Tell the authority.")
    see(running.page, "you are not among them")
    check_page(running.page, "not-counted")


def test_a_period_that_the_authority_knows_to_be_closed(running):
    closed = {"error": "state", "message": "The provider has signed the list"}
    headers = {"access-control-allow-origin": "*"}
    with running.page.route(
        "**/v1/panels/1/periods/2025-Q2",
        lambda route: route.fulfill(status=409, json=closed, headers=headers),
    ):
        enter(running.page, running.url, Days="7")
        seal(running.page)
        see(running.page, closed["message"])
