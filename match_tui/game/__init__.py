"""One episode at a time, as records, with room for a person between the halves of a step."""
