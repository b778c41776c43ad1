from match_tui.cli import main

main()
