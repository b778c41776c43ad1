"""Many episodes at once, and their statistics."""
