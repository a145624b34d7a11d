"""Result in, blocks out; blocks in, terminal text or HTML out."""
