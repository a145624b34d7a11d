"""The record table: what the structure pass knows of every record."""
