"""A participant's screen: pages and questions, and between them blind rounds."""
