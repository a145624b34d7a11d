"""One module a kind of result, each with a function `view(result)` that yields blocks."""
