"""`kedface watch`: from a camera's frames to one reported visit for each person."""
