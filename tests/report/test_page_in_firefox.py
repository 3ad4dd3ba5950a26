"""The report in Firefox, through its own protocol, Marionette."""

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

    def box(self, selector):
        return self.value(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")

    def wait_for(self, condition):
        script = f"const poll = () => ({condition}) ? arguments[0]() : setTimeout(poll, 20); poll()"
        self.send("ExecuteAsyncScript", script=script, args=[])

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
    firefox.send("SwitchToFrame")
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


def test_false_alarms_filter_the_table_and_a_row_leads_to_its_observation(page):
    page.click("#false-alarms")
    page.type("1e-3")
    assert texts(page, "tbody tr:not([hidden])", "id") == ["row-2", "row-3", "row-1"]
    page.click("#row-3 .observation a")
    assert texts(page, ":target h3") == ["plain.uvh5"]


def test_the_help_is_at_hand_beside_a_picture(page):
    page.click("#row-1 .id a")
    page.click("#help summary")
    assert 0 <= page.box("#help > div")["top"] < page.value("innerHeight") / 2


def test_a_row_that_is_jumped_to_lies_below_the_header(page, crowd):
    page.send("Navigate", url=(crowd / "report.html").as_uri())
    page.value("document.querySelector('#candidate-500 .title a').click()")
    assert 0 <= page.box("th.id")["bottom"] <= page.box("#row-500")["top"]
    assert page.box("#row-500")["top"] < page.value("innerHeight") / 2


def test_a_phone_gets_whole_columns_and_the_panels_at_full_size(page, summary, tmp_path):
    """In a frame, since Firefox makes no window so narrow."""
    shutil.copy(summary / "report.html", tmp_path)
    (tmp_path / "phone.html").write_text('<iframe src="report.html" width="390" height="600">')
    page.send("Navigate", url=(tmp_path / "phone.html").as_uri())
    page.send("SwitchToFrame", id=0)
    assert max(texts(page, "td", "getBoundingClientRect().right")) <= 390
    assert page.value("document.documentElement.scrollWidth") <= 390
    page.click("#row-3 .id a")
    page.wait_for("document.querySelector('#candidate-3 canvas')")
    box = page.box("#candidate-3 canvas")
    assert box["width"] > 330 and box["height"] > 1600
