"""What differs most between browsers, in Firefox, through its own protocol, Marionette."""

import json
import shutil
import socket
import subprocess
import time

import pytest

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
pytestmark = pytest.mark.skipif(not FIREFOX, reason="Firefox is not on PATH")
ESCAPE = "\ue00c"


class Firefox:
    def __init__(self, stream):
        self.stream = stream
        self.receive()
        self.send("NewSession")

    def receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result

    def value(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[])["value"]

    def type(self, keys):
        actions = [{"type": way, "value": key} for key in keys for way in ("keyDown", "keyUp")]
        self.send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": actions}])

    def click(self, selector, times=1):
        element = self.value(f"document.querySelector({selector!r})")
        self.value(f"document.querySelector({selector!r}).scrollIntoView({{block: 'center'}})")
        actions = [{"type": "pointerMove", "origin": element, "x": 0, "y": 0}]
        actions += [{"type": way, "button": 0} for way in ("pointerDown", "pointerUp") * times]
        self.send(
            "PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}]
        )


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    profile = tmp_path_factory.mktemp("firefox")
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    command = [FIREFOX, "--headless", "--marionette", "--profile", profile]
    port = profile / "MarionetteActivePort"
    with subprocess.Popen(command, env={"HOME": str(profile)}) as process:
        try:
            while process.poll() is None and not (port.exists() and port.read_text()):
                time.sleep(0.05)
            address = "127.0.0.1", int(port.read_text())
            with socket.create_connection(address, 300) as link, link.makefile("rwb") as stream:
                yield Firefox(stream)
        finally:
            process.terminate()


@pytest.fixture
def page(firefox, summary):
    firefox.send("Navigate", url=(summary / "report.html").as_uri())
    return firefox


def texts(page, selector, part="textContent"):
    return page.value(f"[...document.querySelectorAll({selector!r})].map(each => each.{part})")


def test_verdicts_and_notes_outlive_a_reload(page):
    page.type(f"j1j2nsee j{ESCAPE}")
    page.send("Refresh")
    assert texts(page, "td.verdict") == ["real", "rfi", "", ""]
    assert texts(page, "textarea", "value") == ["", "see j", "", ""]


def test_a_declination_is_selected_with_its_sign(page):
    page.click("#row-3 td.dec_deg", times=2)
    assert page.value("getSelection().toString().trim()") == "-30.5000000"


def test_filters_hold_after_back_and_yield_to_a_dot(page, summary):
    page.click("#text")
    page.type("variable")
    page.send("Navigate", url=(summary / "candidate_pictures/1.png").as_uri())
    page.send("Back")
    assert texts(page, "#text, #shown", "value") == ["variable", "1 of 4 shown"]
    page.click("circle.rfi")
    assert texts(page, ":target", "hidden") == [False]
