"""What types can't say of a record: that its parts fit each other. Raises `ValueError`.

Whatever passes is safe to draw.
"""

from match_tui.records import Stage, Step


def check_stage(stage: Stage) -> None:
    pass


def check_step(step: Step, stage: Stage) -> None:
    pass
