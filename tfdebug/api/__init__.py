"""The public functions, one module a command."""
