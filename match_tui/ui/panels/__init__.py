"""The parts of the screen. Each is a function that draws a view on a canvas."""
