"""The estimators. The module of a family adds only what is its own."""
