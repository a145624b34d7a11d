"""Joining the labels beside an image folder onto its images, as features."""
