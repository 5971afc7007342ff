"""From the login to a signed PDF in Chromium, on a real server whose worker runs the shipped models."""

import pytest
from playwright.sync_api import expect

from inference.phantoms.study import phantom_study
from tests.browser import log_in

JOB_TIMEOUT_MS = 600_000


def upload(page, folder, date, **volumes):
    folder.mkdir()
    files = phantom_study(**volumes).save(folder)
    page.keyboard.press("u")
    page.fill("[name=date]", date)
    page.set_input_files("[name=archive]", list(files.values()))
    page.get_by_role("button", name="Upload", exact=True).click()
    finished = page.get_by_role("link", name="Open the timeline")
    expect(finished.or_(page.locator(".steps .failed"))).to_be_visible(timeout=JOB_TIMEOUT_MS)
    assert finished.is_visible(), page.inner_text("main")
    finished.click()
    page.wait_for_selector("#timeline-chart .point")


def test_two_uploads_are_scored_signed_and_reported(page, server, tmp_path):
    login = server.add_user("whole path")
    log_in(page, server.url, login.name, login.password)
    page.get_by_role("link", name="New patient").click()
    page.fill("[name=code]", "PATH-1")
    page.keyboard.press("Enter")
    page.wait_for_selector("text=No studies yet")
    page.wait_for_load_state()

    upload(page, tmp_path / "first", "2025-01-10", enhancing_ml=6, flair_ml=25, seed=1)
    expect(page.locator(".verdicts .score")).to_have_text(["0", "baseline"])
    upload(page, tmp_path / "second", "2025-04-10", enhancing_ml=20, flair_ml=50, seed=2)
    assert float(page.locator(".visits tbody .num").first.inner_text()) == pytest.approx(20, rel=0.4)

    page.keyboard.press("w")
    expect(page.locator(".worklist .score")).to_have_text(["4", "PD"], timeout=60_000)
    page.wait_for_load_state()
    page.keyboard.press("n")
    page.wait_for_selector("#timeline-chart .point")
    page.wait_for_function("() => document.querySelector('.picture img').naturalWidth > 0")
    page.keyboard.type("s\n")
    page.wait_for_selector(".visits >> text=Signed")
    page.keyboard.press("r")
    page.wait_for_selector("pre")
    assert "BT-RADS 4" in page.inner_text("pre") and login.name in page.inner_text("pre")
    pdf = page.request.get(server.url + page.get_by_role("link", name="PDF").get_attribute("href"))
    assert pdf.body().startswith(b"%PDF")
