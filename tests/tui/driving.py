"""Pressing keys in the app, waiting until it is idle, and reading the screen."""

import asyncio
from contextlib import asynccontextmanager

from textual.events import Key
from textual.keys import _character_to_key

from gatelens_tui.app import Gatelens
from gatelens_tui.workspace import Workspace


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def idle(self):
        """Wait until no worker is left, and none has been started by the end of another."""
        quiet = 0
        while quiet < 2:
            await self.pilot.pause(0)
            workers = list(self.app.workers)
            screen = self.app.screen
            nodes = [self.app, *screen.walk_children(with_self=True)]
            waiting = any(node.message_queue_size for node in nodes) or screen._layout_required
            quiet = 0 if workers or waiting or not screen.size else quiet + 1
            await asyncio.gather(*(worker.wait() for worker in workers), return_exceptions=True)

    async def press(self, *keys):
        for key in keys:
            self.app.simulate_key(_character_to_key(key) if len(key) == 1 else key)
            await self.idle()

    async def burst(self, *keys):
        """Send the keys all at once, as a slow link does."""
        for key in keys:
            typed = key if len(key) == 1 else None
            self.app.post_message(Key(_character_to_key(key) if typed else key, typed))
        await self.idle()

    async def click(self, text):
        """Click on the first place where the screen shows this text."""
        y, line = next(item for item in enumerate(self.screen.splitlines()) if text in item[1])
        await self.pilot.click(offset=(line.index(text), y))
        await self.idle()

    async def type(self, text):
        """Paste over what the focused line holds."""
        self.app.focused.value = text
        await self.idle()

    async def fill(self, *texts):
        """Paste into a dialog's first lines, leaving those that are None, and press enter."""
        for line, text in zip(self.app.screen.query("Input"), texts, strict=False):
            line.value = line.value if text is None else text
        await self.press("enter")

    async def point_at(self, words):
        """Move down, and then up, until the cursor is on a line that holds these words."""
        pointer = "│  ▸" if self.app.screen.is_modal else "▸"
        for key in ["down"] * 40 + ["up"] * 60:
            if any(pointer in line and words in line for line in self.screen.splitlines()):
                return
            await self.press(key)
        raise AssertionError(f"The cursor never came to {words!r}:\n{self.screen}")

    @property
    def screen(self):
        """What the terminal shows, as plain text."""
        strips = self.app.screen._compositor.render_strips()
        return "\n".join(strip.text.rstrip() for strip in strips)

    @property
    def words(self):
        """The same with lines joined, so that a sentence is found however it wraps."""
        return " ".join(self.screen.replace("│", " ").split())

    @property
    def toasts(self):
        return [note.message for note in self.app._notifications]


@asynccontextmanager
async def using(
    store, *runs, size=(80, 24), demo=None, judge=None, among=(), notifications=False, **fields
):
    """The app on no run, on one, or on a baseline and a candidate."""
    opened = Workspace(store, *reversed(runs), **fields) if runs else None
    app = Gatelens(store, opened, demo=demo, judge=judge, among=among)
    async with app.run_test(size=size, notifications=notifications) as pilot:
        user = User(pilot)
        await user.idle()
        yield user
