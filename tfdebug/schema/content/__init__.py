"""What a grid of numbers shows: photos, measurements, the bands of one scene, or a stack of slices."""
