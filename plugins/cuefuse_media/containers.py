"""Opening a media file safely, and what its header can be trusted to say."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer

from cuefuse.errors import UnreadableFile

# FFmpeg's demuxers by name. Playlists and scripts (hls, concat, sdp, ...) name other files, and are left out.
# These give a duration that was written in the header or measured from timestamps:
TIMED_FORMATS = ("aiff", "asf", "avi", "caf", "flac", "flv", "matroska", "mov", "mxf", "ogg", "wav", "wv")
# These may guess it from the bit rate, or from timestamps that can restart:
OTHER_FORMATS = ("aac", "ac3", "amr", "au", "dv", "eac3", "mp3", "mpeg", "mpegts", "nistsphere", "w64")
# A WAV written to a pipe has a stand-in for its size, at or just under one of these.
UNKNOWN_RIFF_SIZES = (2**31, 2**32)


@contextmanager
def open_media(path: Path) -> Iterator[InputContainer]:
    """The container in this one file. FFmpeg gets its bytes and no protocol, so it can open nothing else."""
    allowed = {"format_whitelist": ",".join(TIMED_FORMATS + OTHER_FORMATS), "protocol_whitelist": "none"}
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options=allowed, metadata_errors="replace") as container,
        ):
            yield container
    except (av.FFmpegError, OSError) as error:
        raise UnreadableFile(
            f"{path} cannot be read as sound or video ({error.strerror}). "
            "It is damaged or of another kind; export it again, for example as WAV or MP4."
        ) from error


def stated_duration(container: InputContainer) -> float | None:
    """Seconds from the container's start to its end, or None where FFmpeg has only a guess."""
    name = container.format.name.split(",")[0]
    # Only an MP3 with the header that counts its frames also states the encoder's delay, as a late start.
    trusted = name in TIMED_FORMATS or (name == "mp3" and container.start_time)
    if not trusted or not container.duration:
        return None
    # Matroska and FLV state when they end, not how long they last.
    before = start_time(container) if name in ("matroska", "flv") else 0.0
    return container.duration / av.time_base - before


def start_time(container: InputContainer) -> float:
    """The timestamp, in seconds, that a player shows as zero. Earlier ones are a codec's priming."""
    return max(container.start_time or 0, 0) / av.time_base


def missing_share_of_wav(path: Path) -> float:
    """How much of its stated size a WAV lacks. FFmpeg gives the duration of what is left as if it were all."""
    with path.open("rb") as file:
        header = file.read(12)
    size = int.from_bytes(header[4:8], "little") + 8
    if header[:4] + header[8:] != b"RIFFWAVE" or any(abs(size - s) < 2**17 for s in UNKNOWN_RIFF_SIZES):
        return 0.0
    return max(1 - path.stat().st_size / size, 0.0)
