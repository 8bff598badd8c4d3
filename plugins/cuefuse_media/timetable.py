"""When each frame of a video is shown, worked out from its packets without decoding them."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import av
import numpy as np

from cuefuse.errors import NoSignal
from cuefuse_media.containers import RESTART_SECONDS
from cuefuse_media.fields import FieldPairs

# The slot of a packet that gives no frame to show: a second field, or one before where an editor trimmed the file.
HIDDEN = -1


@dataclass(frozen=True)
class Timetable:
    """Packets are numbered in the order in which they are stored, and slots in that in which they are shown.

    Attributes:
        times: Seconds of each slot on the container's clock, strictly ascending.
        slots: The slot of each packet.
        keys: The position in the file and the timestamp of each packet at which decoding can begin, by its number.
    """

    times: np.ndarray
    slots: np.ndarray
    keys: dict[int, tuple[int | None, int | None]]

    @classmethod
    def of(
        cls, packets: Iterable[av.Packet], origin: float, stated_step: float, reordered: bool, fields: FieldPairs | None
    ) -> Self:
        """Work out the timetable of a track.

        Args:
            packets: Those of the track, as they are stored.
            origin: The timestamp, in seconds, that is time zero.
            stated_step: Seconds a frame according to the header, for packets whose timestamps tell nothing.
            reordered: Whether the container stamps packets with the time at which they are shown.
            fields: Tells second fields, for a codec that gives them packets of their own.
        """
        stamps = array("d")
        keys: dict[int, tuple[int | None, int | None]] = {}
        latest = opening = -np.inf
        for number, packet in enumerate(packets):
            if fields and fields.is_second_field(packet):
                stamps.append(np.nan)
                continue
            ticks = packet.pts if reordered and packet.pts is not None else packet.dts
            time = float(ticks * packet.time_base) - origin if ticks is not None else max(latest + stated_step, 0)
            if packet.is_keyframe:
                if time < latest - RESTART_SECONDS:
                    origin = origin + time - latest - stated_step
                    time = latest + stated_step
                opening = opening if keys else time
                keys[number] = packet.pos, packet.pts
            latest = max(latest, time)
            # What precedes the first key frame, as in a recording begun midway, refers to frames that are not there.
            stamps.append(time if keys and time >= opening and not packet.is_discard else np.nan)
        seconds = np.array(stamps)
        order = np.argsort(seconds, kind="stable")[: np.isfinite(seconds).sum()]
        if not len(order):
            raise NoSignal("The video track is empty.")
        slots = np.full(len(seconds), HIDDEN)
        slots[order] = np.arange(len(order))
        return cls(spread_repeats(seconds[order], stated_step), slots, keys)

    def entry(self, slot: int) -> tuple[int, int | None]:
        """The number and timestamp of the last key packet from which a slot can be decoded."""
        keys = [(number, ticks) for number, (_, ticks) in self.keys.items()]
        return next((key for key in reversed(keys) if self.slots[key[0]] <= slot), keys[0])

    def number_of(self, packet: av.Packet) -> int | None:
        """The number of a key packet, or None for any other."""
        return next((number for number, key in self.keys.items() if key == (packet.pos, packet.pts)), None)


def spread_repeats(times: np.ndarray, stated_step: float) -> np.ndarray:
    """Ascending times with each run of equal ones spread towards the next, so that no speed is infinite."""
    distinct, firsts, counts = np.unique(times, return_index=True, return_counts=True)
    room = np.diff(distinct) / counts[:-1]
    usual = np.median(room) if len(room) else stated_step
    steps = np.minimum(np.append(room, usual), usual)
    return times + (np.arange(len(times)) - np.repeat(firsts, counts)) * np.repeat(steps, counts)
