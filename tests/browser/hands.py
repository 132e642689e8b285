"""A person's mouse, finger and keyboard, so that one test can run in two browsers."""

import json


class ChromiumHands:
    def __init__(self, tab):
        self.tab, self.goto, self.reload, self.read = tab, tab.goto, tab.reload, tab.evaluate

    def wait_for(self, expression):
        for _ in range(1_000):  # Playwright's own waiting evaluates text, which the pages' policy forbids.
            if self.read(f"Boolean({expression})"):
                return
            self.tab.wait_for_timeout(30)
        raise AssertionError(f"never true: {expression}")

    def drag(self, start, end, pointer="mouse"):
        if pointer == "touch":
            session = self.tab.context.new_cdp_session(self.tab)
            middle = [(a + b) / 2 for a, b in zip(start, end, strict=True)]
            moves = [("touchMove", [middle]), ("touchMove", [end])] * (start != end)
            for kind, points in [("touchStart", [start]), *moves, ("touchEnd", [])]:
                session.send(
                    "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [{"x": x, "y": y} for x, y in points]}
                )
            return
        self.tab.mouse.move(*start)
        self.tab.mouse.down()
        self.tab.mouse.move(*end, steps=2)
        self.tab.mouse.up()

    def press(self, *chords):
        for chord in chords:
            self.tab.keyboard.press(chord)


class Person:
    def __init__(self, hands):
        self.hands, self.press, self.read, self.wait_for = hands, hands.press, hands.read, hands.wait_for

    def find(self, selector, text=""):
        """An expression for the first element that matches, and whose text starts so."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return f"{found}.find((one) => one.textContent.trim().startsWith({json.dumps(text)}))"

    def point(self, selector, text="", across=0.5):
        element = self.find(selector, text)
        self.read(f"{element}.scrollIntoView({{ block: 'nearest' }})")
        box = self.read(f"{element}.getClientRects()[0].toJSON()")
        # Whole pixels. Chromium selects nothing from the exact middle of a letter.
        return round(box["x"] + across * box["width"]), round(box["y"] + box["height"] / 2)

    def click(self, selector, text="", pointer="mouse", across=0.5):
        point = self.point(selector, text, across)
        self.hands.drag(point, point, pointer)

    def focus(self, selector, text=""):
        self.read(f"{self.find(selector, text)}.focus()")

    def value(self, name):
        return self.read(f"new FormData(document.querySelector('main form')).get({json.dumps(name)})")

    def text(self, selector):
        return self.read(f"{self.find(selector)}?.textContent")

    def send(self):
        """Press the page's button, and wait for the page that comes."""
        self.read("document.querySelector('main').classList.add('old')")
        self.focus("main [type=submit]")
        self.press("Enter")
        self.wait_for("document.querySelector('main:not(.old)')")
