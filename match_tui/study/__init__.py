"""Studies with people: a file's rounds and questions, what each participant did, and a report."""
