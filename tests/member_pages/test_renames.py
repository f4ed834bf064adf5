"""The pages follow a KPI through a change of name."""

from support import harness
from support.member_pages import as_member, enter, join, seal, see, submit

from peerveil.benchmarking.submission import own_copy_purpose
from peerveil.programme.record import pack


def test_a_renamed_kpi_keeps_its_last_answer_and_one_in_another_unit_waits(browser, platform, tmp_path):
    page, (margin, days) = browser.new_page(), harness.PROGRAMME["kpis"]
    join(page, platform.invite(Retail=1)[0].link)
    platform.open()
    submit(page, platform.url, Margin="7", Days="28")
    platform.release()
    edited = harness.programme(kpis=[margin | {"id": "margin", "name": "Return"}, days | {"unit": "weeks"}])
    platform.approve(edited)
    platform.open("2025-Q2")
    enter(page, platform.url, Return="40", Days="4")
    see(page, "Far from your 7.0 in 2025-Q1")
    assert page.locator(".last").count() == 1
    seal(page)
    see(page, "Your answers are sealed and sent")

    member = as_member(page, tmp_path / "member")
    current = member.open_period()
    bound = own_copy_purpose(edited.digest, "2025-Q2", member.credentials.holder.pseudonym, 1)
    record = member.credentials.decrypt(current.view.own.own_copy, bound)
    assert record == pack(edited.kpis, current.history[-1].answers, changed={"Return"})
