"""Where Python code made the examples, nothing carries their origin. So each image is known again by its content."""
