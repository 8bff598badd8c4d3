"""The HTTP service. Its defaults are here, where `--help` finds them without importing it."""

# Requests that may be uploading or waiting: several times the connections that a few clients open.
QUEUE = 32
# Megabytes and seconds: ten minutes of 720p video, or of stereo sound at 48 kHz and 24 bits.
MAX_SIZE = 256.0
MAX_DURATION = 600.0
# Megabytes and seconds for one prediction. Video goes through faster than it plays.
MAX_MEMORY = 2000.0
TIMEOUT = 600.0
# Recordings in a batch. Each may hold a file open while the request is read, and 1024 is a usual limit on those.
MAX_BATCH = 100
# Windows in a timeline: ten a second of the longest file, which is some megabytes of JSON.
MAX_WINDOWS = 6000
