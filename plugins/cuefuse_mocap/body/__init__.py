"""Body cues, their classifier and their analyses, after Poppe et al., "Mining Bodily Cues to Deception"."""
