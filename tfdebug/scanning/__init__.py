"""Running the structure pass: units of work, the executor and the cache."""
