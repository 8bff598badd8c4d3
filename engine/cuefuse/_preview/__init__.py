"""What the lanes saw: a video of one recording, or a contact sheet of a whole study."""
