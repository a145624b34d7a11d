"""What each feature is, and how to read it."""
