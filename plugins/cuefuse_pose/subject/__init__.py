"""Finding the people in a video, and which of them is the subject."""
