"""Masks in files of their own."""
