"""What the Shapes notebook adds to a trace: its own check, and fixes that are changes of cells."""
