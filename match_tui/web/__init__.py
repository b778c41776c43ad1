"""Shows a terminal screen in a browser. This package knows nothing of games or studies."""
