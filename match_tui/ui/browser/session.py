"""Goes back and forth between the browser and the debugger."""

import sys
from pathlib import Path

from match_tui.core.errors import UserError
from match_tui.experiments.report.tables import shown
from match_tui.experiments.sweep.episodes import CellSettings, replay
from match_tui.experiments.sweep.report import SweepReport
from match_tui.ui.browser.app import Browser, Selection
from match_tui.ui.launch import ScreenOptions, open_screen
from match_tui.ui.terminal.device import Terminal


def browse(report: SweepReport, folder: Path, settings: CellSettings, ascii: bool = False) -> None:
    last, problem = Selection(), ""
    while True:
        with Terminal(ascii) as terminal:
            selection = Browser(report, str(folder), settings, last, problem).show(terminal)
        if selection is None:
            return
        last, problem = selection, ""
        try:
            _debug(report, settings, selection, ascii)
        except UserError as error:
            problem = str(error)
        except KeyboardInterrupt:
            pass


def _debug(report: SweepReport, settings: CellSettings, selection: Selection, ascii: bool) -> None:
    cell = report.cell(selection.cell)
    counted = report.summary.finished[cell.number].spread.episodes[selection.rank]
    name = f"{selection.rank} episode of cell {cell.number}"
    print(f"Playing the {name} again, to check its score ...", file=sys.stderr)
    played, scenario = replay(report.plan, cell, settings.of(cell), counted)
    note = f"The {name}, which ends at the counted {shown(counted.team)}. q goes back."
    options = ScreenOptions(paused=True, ascii=ascii, note=note)
    open_screen(played, scenario, counted.opening, options=options)
