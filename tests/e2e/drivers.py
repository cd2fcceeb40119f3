"""Starts real browsers, with no use of the network. Each driver gets errors() and resize()."""
import os
import re
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service as ChromeService
from selenium.webdriver.firefox.service import Service as FirefoxService

from harness import ROOT

WIDE, PHONE = (1400, 860), (390, 760)

FIREFOX_SETTINGS = {
    "network.dns.disabled": True, "network.proxy.type": 0, "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False, "network.connectivity-service.enabled": False,
    "app.update.disabledForTesting": True, "app.normandy.enabled": False,
    "extensions.update.enabled": False, "extensions.systemAddon.update.enabled": False,
    "media.gmp-manager.updateEnabled": False, "dom.push.connection.enabled": False,
    "datareporting.healthreport.uploadEnabled": False, "toolkit.telemetry.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False, "datareporting.usage.uploadEnabled": False,
    "browser.region.network.url": "", "services.settings.server": "data:,#remote-settings-dummy/v1",
    "devtools.console.stdout.content": True, "general.smoothScroll": False,
    "toolkit.legacyUserProfileCustomizations.stylesheets": True,
    "browser.backup.enabled": False, "browser.newtab.preload": False, "fission.autostart": False,
    "dom.ipc.processPrelaunch.enabled": False, "dom.w3c_touch_events.enabled": 1,
}


class Chromium(webdriver.Chrome):
    """The headless shell has the same engine, and takes half the CPU time for each page."""

    def __init__(self):
        # Debian's script on PATH would be killed in the browser's place, and leave it running.
        program = shutil.which("chromium-headless-shell",
                               path=f"/usr/lib/chromium:{os.environ['PATH']}")
        if not program or not shutil.which("chromedriver"):
            pytest.skip("needs chromium-headless-shell and chromedriver on PATH")
        options = webdriver.ChromeOptions()
        options.binary_location = program
        for flag in ("headless", "disable-gpu", "disable-quic", "disable-background-networking",
                     "disable-smooth-scrolling", "host-resolver-rules=MAP * ~NOTFOUND",
                     "window-size={},{}".format(*WIDE), *["no-sandbox"] * (os.geteuid() == 0)):
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
        super().__init__(service=ChromeService(shutil.which("chromedriver")), options=options)

    def errors(self):
        """Those since the last call."""
        return [entry["message"] for entry in self.get_log("browser")]

    def resize(self, width, height):
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})


class Firefox(webdriver.Firefox):
    def __init__(self, folder):
        program = shutil.which("firefox-esr") or shutil.which("firefox")
        driver = shutil.which("geckodriver",
                              path=f"{ROOT}/build-conda/geckodriver/bin:{os.environ['PATH']}")
        if not program or not driver:
            pytest.skip("needs Firefox and geckodriver")
        (folder / "profile/chrome").mkdir(parents=True)
        # Without this, the window cannot be as narrow as a phone.
        (folder / "profile/chrome/userChrome.css").write_text(
            ":root { min-width: 0 !important; } #navigator-toolbox { display: none; }")
        options = webdriver.FirefoxOptions()
        options.binary_location = program
        for flag in ("--headless", "--profile", str(folder / "profile")):
            options.add_argument(flag)
        for name, value in FIREFOX_SETTINGS.items():
            options.set_preference(name, value)
        # The first variable lets the setting above replace Mozilla's server.
        environment = {**os.environ, "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1", "HOME": str(folder)}
        self.log, self.log_read = folder / "firefox.log", 0
        super().__init__(service=FirefoxService(driver, log_path=self.log, env=environment),
                         options=options)
        self.resize(*WIDE)

    def errors(self):
        """Those since the last call. Firefox's own scripts have other addresses."""
        text = self.log.read_text(errors="replace")
        new, self.log_read = text[self.log_read:], len(text)
        found = re.findall(r"^JavaScript error: (?:file:|data:|evtap/).*", new, re.M)
        return [line[-300:] for line in found]  # a module's address is its whole text

    def resize(self, width, height):
        self.set_window_size(width, height)
