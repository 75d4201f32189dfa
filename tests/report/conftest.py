"""One browser for all the pages' tests, as a desktop and as a phone."""

import hashlib
import os
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True},
}


class Screen:
    """A browser tab, handled as a reader would: with a mouse, or with a finger on a phone."""

    def __init__(self, page, folder, is_phone):
        self.page, self.folder, self.is_phone = page, folder, is_phone

    def open(self, html, address="", theme="light"):
        path = self.folder / f"{hashlib.sha1(html.encode()).hexdigest()}.html"
        path.write_text(html, encoding="utf-8")
        self.page.goto("about:blank")
        self.page.emulate_media(color_scheme=theme)
        self.page.goto(path.as_uri() + address)
        self.page.wait_for_selector("body[data-drawn]")
        return self.page

    def search(self, text):
        self.page.fill("#search", text)
        self.page.press("#search", "Enter")

    def point(self, x, y):
        """Where on the screen a longitude and latitude lie, or a point of the unit square."""
        box = self.page.locator("#map").bounding_box()
        at = self.page.evaluate("at => leafletMap.latLngToContainerPoint(at)", [y, x])
        return box["x"] + at["x"], box["y"] + at["y"]

    def press(self, x, y):
        self.page.evaluate("document.getElementById('explorer').scrollIntoView()")
        self.settle()
        (self.page.touchscreen.tap if self.is_phone else self.page.mouse.click)(*self.point(x, y))

    def swipe(self, starts, stops):
        """Moves each finger from its start to its stop."""
        session = self.page.context.new_cdp_session(self.page)
        for step, fingers in enumerate(np.linspace(starts, stops, 6).tolist()):
            points = [{"x": x, "y": y} for x, y in fingers]
            event = {"type": "touchMove" if step else "touchStart", "touchPoints": points}
            session.send("Input.dispatchTouchEvent", event)
        session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    def colours(self, points):
        """The map's red, green, blue and opacity at each longitude and latitude."""
        self.settle()
        script = """points => {
            const canvas = document.querySelector("#map canvas");
            const box = canvas.getBoundingClientRect();
            const frame = document.getElementById("map").getBoundingClientRect();
            return points.map(([lon, lat]) => {
                const { x, y } = leafletMap.latLngToContainerPoint([lat, lon]);
                const at = [x + frame.x - box.x, y + frame.y - box.y];
                return [...canvas.getContext("2d").getImageData(...at, 1, 1).data];
            });
        }"""
        found = self.page.evaluate(script, [list(map(float, point)) for point in points])
        return list(map(tuple, found))

    def style(self, selector, name):
        """A colour from the style of an element, as in `colours`."""
        value = self.page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{name}")
        return (*map(int, re.findall(r"\d+", value)[:3]), 255)

    def shows(self, selector):
        """Whether an element is wholly on the screen, with no scrolling."""
        box, size = self.page.locator(selector).first.bounding_box(), self.page.viewport_size
        return box is not None and box["y"] >= 0 and box["y"] + box["height"] <= size["height"]

    def map_shows(self, x, y):
        return self.page.evaluate("at => leafletMap.getBounds().contains(at)", [y, x])

    def facts(self):
        """The chosen thing's figures, by name."""
        names, values = (self.page.locator(f"#choice {tag}") for tag in ("dt", "dd"))
        return dict(zip(names.all_inner_texts(), values.all_inner_texts(), strict=True))

    def rows(self):
        """The whole table, as the text of each cell."""
        while self.page.is_visible("#table .more"):
            self.page.click("#table .more")
        script = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
        return self.page.locator("#table tbody tr").evaluate_all(script)

    def settle(self):
        self.page.evaluate(
            "new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))"
        )


@pytest.fixture(scope="package")
def browser():
    if not (path := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("needs a browser: put chromium on the PATH, or set CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture(scope="package", params=DEVICES)
def tab(request, browser):
    """A tab, and the list of its errors and requests."""
    context = browser.new_context(offline=True, **DEVICES[request.param])
    page, problems = context.new_page(), []
    page.set_default_timeout(15_000)
    page.on("pageerror", problems.append)
    page.on("request", lambda sent: sent.is_navigation_request() or problems.append(sent.url))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    yield page, problems, request.param == "phone"
    context.close()


@pytest.fixture
def screen(tab, tmp_path):
    """Fails the test if its page raised an error, made a request or overflowed the screen."""
    page, problems, is_phone = tab
    problems.clear()
    yield Screen(page, tmp_path, is_phone)
    assert not problems
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
