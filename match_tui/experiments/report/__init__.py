"""Tables and charts as plain data, and the ways to show them: terminal, CSV, Markdown, figure."""
