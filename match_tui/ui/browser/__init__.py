"""A sweep's results on screen, and the way from a cell to its episodes in the debugger."""
