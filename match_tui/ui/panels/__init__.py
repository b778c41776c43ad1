"""The parts of the screen. Each is a function that draws a frame on a canvas."""
