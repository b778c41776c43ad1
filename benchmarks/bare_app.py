"""The least that a Textual app can be: a counter that `.` advances."""

from textual.app import App, ComposeResult
from textual.widgets import Static


class Bare(App[None]):
    step = 0

    def compose(self) -> ComposeResult:
        yield Static("step 0")

    def key_full_stop(self) -> None:
        self.step += 1
        self.query_one(Static).update(f"step {self.step}")


if __name__ == "__main__":
    Bare().run()
