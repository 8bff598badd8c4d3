"""From files to features. Nothing here learns from the study, so all of it is parallel and cached."""
