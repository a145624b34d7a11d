"""The edits that are tried. Each is a function from a plan to the changes of it that may be faster."""
