"""How fast a pipeline is, what limits it, and the edits of its source that make it faster."""
