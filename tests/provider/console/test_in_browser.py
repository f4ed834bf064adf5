from playwright.sync_api import expect
from support.browser import check_page
from support.console_visitor import PASSWORD

from peerveil.provider.client.accounts import set_password
from peerveil.provider.store.members import request_criteria


def test_an_operator_runs_a_period_in_the_browser(platform, page):
    def follow(name, role="link"):
        with page.expect_navigation():
            page.get_by_role(role, name=name, exact=True).first.click()

    def check(heading, name):
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)
        check_page(page, f"console-{name}")

    set_password(platform.folder / "provider", "operator", PASSWORD)
    page.goto(f"{platform.url}/console")
    check("Sign in", "sign-in")
    page.get_by_label("Name").focus()
    for typed, key in (("operator", "Tab"), (PASSWORD, "Enter")):
        page.keyboard.insert_text(typed)
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_have_text("Overview")
    follow("Upload the member list")
    page.get_by_label("File", exact=True).set_input_files(
        {"name": "members.csv", "mimeType": "text/csv", "buffer": b"name,Sektor\nCompany 1,Mills\n"}
    )
    follow("Upload and form groups", "button")
    expect(page.get_by_role("alert")).to_contain_text("members.csv has no column")
    check("Upload a member list", "upload")

    members = platform.enrol(Machinery=26, Plastics=18)
    platform.invite(Textiles=16)
    request_criteria(platform.provider, "c0001", {"Sector": "Plastics"})
    follow("Members")
    check("Members", "members")
    follow("Change requested")
    follow("Company 0001")
    check("Company 0001", "member")
    follow("Decline", "button")
    page.get_by_label("New group").select_option(label="Plastics (18 members)")
    follow("Move", "button")
    follow("Groups")
    follow("Preview a regrouping")
    check("Preview of a regrouping", "regrouping")
    follow("Apply the regrouping", "button")

    follow("Periods")
    check("Periods", "periods")
    page.get_by_role("combobox").select_option("2025-Q1")
    follow("Open the period", "button")
    check("2025-Q1", "period-open")
    platform.drain()
    platform.submit(members[3:42])
    follow("Overview")
    check("Overview", "overview")
    follow("Groups")
    check("Groups", "groups")
    follow("Plastics")
    check("Plastics", "group")

    follow("Periods")
    follow("2025-Q1")
    follow("Review and close")
    check("Close 2025-Q1?", "closing")
    page.get_by_label("I understand").check()
    follow("Close 2025-Q1", "button")
    platform.drain()
    follow("Check again")
    check("2025-Q1", "period-released")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download for Excel").click()
    assert download.value.suggested_filename == "statistics-2025-Q1.xlsx"
    follow("Plastics")
    check("Plastics", "release")
    follow("Programme")
    check("Test benchmark", "programme")
    follow("Panel")
    check("Panel", "panel")
    follow("Audit log")
    check("Audit log", "audit")
    page.goto(f"{platform.url}/console/nowhere")
    check("That is not possible", "problem")
    follow("Sign out", "button")
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")
