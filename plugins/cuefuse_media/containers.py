"""Opening a media file safely, and what its header can be trusted to say."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from cuefuse.errors import InputError, UnreadableFile
from cuefuse.limits import limits

# FFmpeg's demuxers by name. Playlists and scripts (hls, concat, sdp, ...) name other files, and are left out.
# These give a duration that was written in the header or measured from timestamps:
TIMED_FORMATS = ("aiff", "asf", "avi", "caf", "flac", "flv", "matroska", "mov", "mxf", "ogg", "wav", "wv")
# These are packets end to end, whose timestamps and duration FFmpeg guesses from the first few:
BARE_FORMATS = ("aac", "ac3", "amr", "eac3", "mp3")
# These have timestamps that can restart, or a duration that comes from the file's size:
OTHER_FORMATS = ("au", "dv", "mpeg", "mpegts", "nistsphere", "w64", "yuv4mpegpipe")
# These are coded pictures end to end, with a rate but no timestamps:
RAW_VIDEO_FORMATS = ("h264", "hevc")
# A WAV written to a pipe has a stand-in for its size, at or near one of these.
UNKNOWN_RIFF_SIZES = (2**31, 2**32)
# FFmpeg takes an MP3 that is this many times its stated size for several joined, and guesses its duration.
JOINED_MP3 = 17 / 16
# Longer than a day in court; decoded at 48 kHz, its sound is a temporary file of 8 GB.
MAX_HOURS = 12
# A step back longer than this is a clock that restarted, as in joined files, and not packets that overlap.
RESTART_SECONDS = 1.0
# On opening a file, FFmpeg decodes a frame and searches a WAV for compressed sound, at twenty times the header's cost.
HEADER_ONLY = {"codec_whitelist": "none", "max_probe_packets": "1"}


@contextmanager
def open_media(path: Path, header_only: bool = False) -> Iterator[InputContainer]:
    """Open a media file. FFmpeg gets its bytes and no protocol, so it can open nothing else.

    Args:
        path: The file.
        header_only: Decode nothing, which is faster but leaves some formats' tracks undescribed.

    Raises:
        UnreadableFile: FFmpeg or the system failed, on opening or within the `with` block.
    """
    formats = ",".join(TIMED_FORMATS + BARE_FORMATS + OTHER_FORMATS + RAW_VIDEO_FORMATS)
    allowed = {"format_whitelist": formats, "protocol_whitelist": "none"} | (HEADER_ONLY if header_only else {})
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


def format_name(container: InputContainer) -> str:
    """Return the first of FFmpeg's names for the format, such as "mov" for MP4."""
    return container.format.name.split(",")[0]


def tracks(container: InputContainer) -> list[Stream]:
    """Return the streams that play, which leaves out cover art."""
    return [stream for stream in container.streams if Disposition.attached_pic not in stream.disposition]


def start_time(container: InputContainer) -> float:
    """The timestamp, in seconds, that a player shows as zero. Earlier ones are a codec's priming."""
    return max(container.start_time or 0, 0) / av.time_base


def stated_duration(container: InputContainer, path: Path) -> float | None:
    """Seconds from the container's start to its end, or None where FFmpeg has only a guess."""
    name = format_name(container)
    counted = name == "mp3" and path.stat().st_size <= JOINED_MP3 * stated_size(container, path)
    if not container.duration or not (counted or name in TIMED_FORMATS):
        return None
    # Matroska and FLV state when they end, not how long they last.
    before = start_time(container) if name in ("matroska", "flv") else 0.0
    return container.duration / av.time_base - before


def header_duration(path: Path) -> float | None:
    """The `stated_duration` of a file, or None where it cannot be opened."""
    try:
        with open_media(path) as container:
            return stated_duration(container, path)
    except UnreadableFile:
        return None


def check_length(seconds: float, path: Path) -> None:
    """Raise an error if a file of so many `seconds` is over the caller's limit, or over `MAX_HOURS`."""
    limits().check_seconds(seconds, path)
    if seconds > MAX_HOURS * 3600:
        raise InputError(f"{path} lasts more than {MAX_HOURS} hours. Split it into shorter files.")


def stated_size(container: InputContainer, path: Path) -> int:
    """The bytes that a WAV's or MP3's header gives its file, or 0. FFmpeg does not pass this on."""
    name = format_name(container)
    with path.open("rb") as file:
        header = file.read(10)
        if name == "wav" and header.startswith(b"RIFF"):
            size = int.from_bytes(header[4:8], "little") + 8
            return 0 if any(abs(size - unknown) < 2**17 for unknown in UNKNOWN_RIFF_SIZES) else size
        if name == "mp3":
            tag = _id3_size(header)
            # The Xing header lies within the next 52 bytes: its name, then flags, frames and bytes, four bytes each.
            file.seek(tag)
            fields = file.read(52).replace(b"Info", b"Xing", 1).partition(b"Xing")[2]
            if len(fields) >= 12 and fields[3] & 3 == 3:
                return tag + int.from_bytes(fields[8:12], "big")
    return 0


def _id3_size(header: bytes) -> int:
    """The bytes of the ID3 tag that begins with this header of ten, or 0. Its length has seven bits to a byte."""
    if not header.startswith(b"ID3"):
        return 0
    return len(header) + sum(byte << (7 * place) for place, byte in enumerate(reversed(header[6:])))
