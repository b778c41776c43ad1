"""One game: its episodes as records, its history and its branches."""
