"""What people decided of each record: the file, which records its lines mean, and changing it."""
