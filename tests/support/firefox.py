"""A stock Firefox for the tests of the web pages. Playwright drives only its own patched build."""

import os
import shutil
from contextlib import ExitStack

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException, TimeoutException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

PATIENCE = 30
# geckodriver's profile already has updates, telemetry and Safe Browsing off.
OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


class Window:
    """What a member does, in any browser that speaks WebDriver."""

    def __init__(self, driver, downloads):
        self.driver, self.downloads = driver, downloads
        self.goto = driver.get

    def wait(self, condition, wanted):
        waiting = WebDriverWait(self.driver, PATIENCE, 0.05, [StaleElementReferenceException])
        try:
            return waiting.until(lambda _: condition())
        except TimeoutException:
            pytest.fail(f"No {wanted}. The page says:\n{self.text()}")

    def text(self):
        return self.driver.execute_script("return document.body?.innerText ?? ''")

    def texts(self, selector):
        return [each.text for each in self.driver.find_elements(By.CSS_SELECTOR, selector)]

    def see(self, text):
        self.wait(lambda: text in self.text(), repr(text))

    def press(self, name):
        path = f"//*[self::button or self::a][normalize-space()='{name}']"

        def visible():
            return [each for each in self.driver.find_elements(By.XPATH, path) if each.is_displayed()]

        self.wait(visible, f"button or link {name!r}")[0].click()

    def type(self, id, text):
        """A file input takes a path."""
        self.driver.find_element(By.ID, id).send_keys(str(text))

    def download(self, button, name):
        self.press(button)
        file = self.downloads / name  # Firefox reserves the name with an empty file
        self.wait(lambda: file.exists() and file.stat().st_size, f"download {name}")
        return file


@pytest.fixture
def new_firefox(tmp_path_factory, monkeypatch):
    """Each call gives a window in a clean profile. A script error fails the test."""
    firefox, geckodriver = shutil.which("firefox"), shutil.which("geckodriver")
    if not (firefox and geckodriver):
        pytest.skip("no `firefox` and `geckodriver` on PATH; conda-forge has both")
    monkeypatch.setenv("SE_OFFLINE", "true")  # Selenium neither fetches a driver nor reports its use
    monkeypatch.setenv("SE_AVOID_STATS", "true")
    apart = {  # from the user's home and desktop
        "HOME": str(tmp_path_factory.mktemp("home")),
        "DBUS_SESSION_BUS_ADDRESS": "disabled:",
        "DBUS_SYSTEM_BUS_ADDRESS": "disabled:",
    }
    faults = []

    def make():
        downloads = tmp_path_factory.mktemp("downloads")
        options = webdriver.FirefoxOptions()
        options.binary_location, options.enable_bidi = firefox, True
        options.add_argument("--headless")
        options.preferences.update(
            OFFLINE | {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
        )
        service = webdriver.FirefoxService(geckodriver, env=os.environ | apart)
        driver = started.enter_context(webdriver.Firefox(options, service))
        driver.script.add_javascript_error_handler(lambda error: faults.append(error.text))
        return Window(driver, downloads)

    with ExitStack() as started:
        yield make
    assert not faults
