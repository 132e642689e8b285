"""A page in Firefox, driven by Mozilla's own client. Playwright needs a patched build, which Debian does not have."""

from marionette_driver import Wait
from marionette_driver.keys import Keys

KEYS = {
    "Enter": Keys.ENTER,
    "Space": Keys.SPACE,
    "Shift": Keys.SHIFT,
    "Escape": Keys.ESCAPE,
    "Tab": Keys.TAB,
    "End": Keys.END,
}
KEYS |= {"ArrowLeft": Keys.LEFT, "ArrowRight": Keys.RIGHT, "ArrowUp": Keys.UP, "ArrowDown": Keys.DOWN}
# The machine may have no sound card.
PREFERENCES = {"media.cubeb.force_mock_context": True}


class FirefoxHands:
    """Does what `hands.ChromiumHands` does."""

    def __init__(self, marionette):
        self.marionette = marionette

    def goto(self, url):
        self.marionette.navigate(url)

    def reload(self):
        self.marionette.refresh()

    def read(self, expression):
        return self.marionette.execute_script(f"return {expression}", sandbox=None)

    def wait_for(self, expression):
        Wait(self.marionette, 30, 0.03).until(lambda _: self.read(f"Boolean({expression})"))

    def drag(self, start, end, pointer="mouse"):
        moves = self.marionette.actions.sequence("pointer", pointer, {"pointerType": pointer})
        moves.pointer_move(*map(round, start)).pointer_down()
        for share in (0.5, 1) if start != end else ():
            moves.pointer_move(*(round(a + share * (b - a)) for a, b in zip(start, end, strict=True)))
        moves.pointer_up().perform()

    def press(self, *chords):
        presses = self.marionette.actions.sequence("key", "keyboard")
        for keys in ([KEYS.get(key, key) for key in chord.split("+")] for chord in chords):
            for key in keys:
                presses.key_down(key)
            for key in reversed(keys):
                presses.key_up(key)
        presses.perform()
