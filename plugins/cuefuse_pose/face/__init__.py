"""From video to the face of one person: its mesh, the head's angles, the lids and the gaze."""
