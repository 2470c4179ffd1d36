"""Collections, subjects and their faces: enrolling, changing, reviewing and erasing them."""
