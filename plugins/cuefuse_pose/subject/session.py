"""One recording's way from frames to the heads of its people."""

import math

import numpy as np

from cuefuse.errors import NoSignal
from cuefuse.signals import Subject, Video
from cuefuse.signals.subject import MAX_PEOPLE
from cuefuse_pose.frames import Metronome, checked_frames
from cuefuse_pose.shots import is_cut, thumbnail
from cuefuse_pose.subject.choice import first_at, guess
from cuefuse_pose.subject.detectors import Detectors
from cuefuse_pose.subject.people import Identity, admit, is_doubtful, recognise
from cuefuse_pose.subject.search import Search
from cuefuse_pose.subject.track import LIKELY, MAX_WAIT, TOGETHER, Track

# Seconds between looks.
LOOK_STEP = 0.2
# A frame is a jolt, which may be a cut between like pictures, if its thumbnail differs from the last by more than
# this, and by this many times more than that one did. So a fast pan is none. Both frames are looked at.
MIN_JOLT, JOLT_RATIO = 0.03, 6
# Frames are held back for up to `MAX_WAIT` while it is not clear who is who. The engine keeps their images meanwhile,
# so the wait is cut short, though not below these seconds, once they fill as many bytes as 50 of 1080p.
MIN_WAIT, MAX_BYTES = 1.0, 50 * 1920 * 1080 * 3
# A face that never moves is a picture on the wall, unless nobody else is there and the video is framed on it: it is
# within this share of the width from the middle, or more for a large face, and either the picture ends within this
# many faces below it or it has legs.
CENTRAL, MAX_DROP = 0.15, 7


class SubjectSession:
    """Gives a row for each frame of video. Rows are held back until the heads in them are placed and numbered."""

    def __init__(self, detectors: Detectors, choice: int | tuple[float, float] | None) -> None:
        self._search = Search(detectors)
        self._metronome = Metronome(LOOK_STEP)
        self._choice = choice
        self._people: list[Identity] = []
        self._person = 0
        self._size = (0, 0)
        self._count = 0
        # The last frame, its thumbnail, and how much that differed from the one before.
        self._image = np.empty(0)
        self._scene = np.empty(0)
        self._difference = 0.0
        self._time = self._first = self._looked = -math.inf
        # The seconds of each frame held back, and of the look that is nearest to it.
        self._times: list[float] = []
        self._nearest: list[float] = []
        self._ready: list[Subject] = []

    def push(self, chunk: Video) -> Subject | None:
        """Take the next frames of video, and return the rows that are no longer held back."""
        for image, time in checked_frames(chunk):
            self._see(np.ascontiguousarray(image), time)
        return self._take_ready()

    def finish(self) -> Subject | None:
        """Return the rows still held back. Raises `NoSignal` if the subject was never seen."""
        if self._times:
            self._look()
            self._settle(ended=True)
        if not self._person:
            raise NoSignal(self._why_nobody())
        return self._take_ready()

    def _why_nobody(self) -> str:
        if isinstance(self._choice, int) and self._people:
            return f"only {len(self._people)} of {self._choice} people came into view"
        if self._choice is None or isinstance(self._choice, int):
            return "nobody is in view"
        return f"nobody is seen at {list(self._choice)} in the picture"

    def _take_ready(self) -> Subject | None:
        ready, self._ready = self._ready, []
        return Subject.join(ready) if ready else None

    def _see(self, image: np.ndarray, time: float) -> None:
        scene = thumbnail(image)
        jolt = False
        if self._first == -math.inf:
            self._first, self._size = time, (image.shape[1], image.shape[0])
        else:
            difference = float(np.square(scene - self._scene).sum() / 2)
            resized = image.shape != self._image.shape
            jolt = resized or difference > max(MIN_JOLT, JOLT_RATIO * self._difference)
            if jolt:
                self._look()
                if resized or is_cut(self._scene, scene):
                    self._search.end_shot()
            self._difference = difference
        self._image, self._scene, self._time = image, scene, time
        self._times.append(time)
        self._count += 1
        if self._metronome.is_due(time) or jolt:
            self._look(everyone=jolt, jolt=jolt)
            self._settle(ended=False)

    def _look(self, everyone: bool = True, jolt: bool = False) -> None:
        """Run the networks on the last frame. Nobody who has been seen in it already is looked for again."""
        self._search.look(self._image, self._time, everyone=everyone, jolt=jolt)
        halfway = (self._looked + self._time) / 2
        self._nearest += [self._looked if time < halfway else self._time for time in self._times[len(self._nearest) :]]
        self._looked = self._time
        for track in self._search.tracks:
            if track.last.time == self._time:
                track.scene = self._scene

    def _settle(self, ended: bool) -> None:
        """Decide what can be decided, and release the rows that nothing later can change."""
        undecided = self._number(ended)
        for person in self._people:
            person.learn()
        undecided = min(undecided, self._choose(ended))
        # An open track may yet be continued, which would fill the frames since its last sighting.
        unseen = [track.last.time for track in self._search.tracks if track.open and track.number]
        self._release(math.inf if ended else min([undecided, self._time, *unseen]))

    def _overdue(self, since: float) -> bool:
        waited = self._time - since
        if waited < MIN_WAIT:
            return False
        # The frames really held depend on `person`, which the numbers must not.
        frames = waited * self._count / (self._time - self._first)
        return waited >= MAX_WAIT - LOOK_STEP / 4 or frames * self._image.nbytes >= MAX_BYTES

    def _number(self, ended: bool) -> float:
        """Number the tracks that have proved to be people. Returns the start of the first that is still in doubt."""
        waiting = [track for track in self._search.tracks if not track.number]
        while waiting:
            start = waiting[0].start
            group = [track for track in waiting if track.start - start < TOGETHER]
            waiting = waiting[len(group) :]
            living = [track for track in group if track.real and track.life.alive]
            in_doubt = self._time - start < TOGETHER or any(track.open and track not in living for track in group)
            may_wait = not ended and not self._overdue(start)
            if may_wait and (in_doubt or any(track.open and is_doubtful(track, self._people) for track in group)):
                return start
            # A glimpse is too short to make a new person, but not to know one who was just there.
            recognise([track for track in group if track.sure], self._people)
            admit(living or self._photographed(group, ended), self._people)
            for person in self._people:
                person.learn()
            for track in group:
                if not (track.number or track.open):
                    self._search.tracks.remove(track)
        return math.inf

    def _photographed(self, group: list[Track], ended: bool) -> list[Track]:
        """Those of the tracks, none of which has moved, that count as people all the same."""
        others = [track for track in self._search.tracks if track.real and track.life.alive]
        if others or any(person.alive for person in self._people):
            return []
        # A clip this short is too short to tell a picture by, wherever the face is.
        if ended and self._time - self._first < MAX_WAIT:
            return [track for track in group if track.sure or track.last.score >= LIKELY]
        real = [track for track in group if track.real]
        return real if any(self._is_framed(track) for track in real) else []

    def _is_framed(self, track: Track) -> bool:
        if track.framed is None:
            (x, y), (width, height) = track.last.place, self._size
            central = abs(x / width - 0.5) < max(track.size / min(self._size), CENTRAL)
            track.framed = central and (height - y < MAX_DROP * track.size or self._search.shows_legs(track))
        return track.framed

    def _choose(self, ended: bool) -> float:
        """Settle on the subject if it is time to. Returns the seconds from which rows wait for that."""
        tracks = [track for track in self._search.tracks if track.number]
        if isinstance(self._choice, int):
            self._person = self._choice if self._choice <= len(self._people) else 0
        elif self._choice is not None:
            self._person = self._person or first_at(tracks, np.multiply(self._choice, self._size))
        else:
            if self._person and not self._people[self._person - 1].alive:
                # What was taken for a photograph is a picture in a room, if somebody comes to stand beside it.
                picture = self._people[self._person - 1].track
                tracks = [track for track in tracks if track.life.alive and picture.open]
            elif self._person:
                tracks = []
            if tracks:
                if not (ended or self._overdue(tracks[0].start)):
                    return tracks[0].start
                self._person = guess(tracks, self._size)
        return math.inf

    def _release(self, until: float) -> None:
        """Make rows of the frames whose nearest look was before `until` seconds."""
        count = int(np.searchsorted(self._nearest, until))
        if not count:
            return
        times, nearest = np.array(self._times[:count]), np.array(self._nearest[:count])
        del self._times[:count], self._nearest[:count]
        people = np.full((count, MAX_PEOPLE, 4), np.nan)
        for track in self._search.tracks:
            shown = (nearest >= track.start) & (nearest <= track.last.time)
            if track.number and shown.any():
                people[shown, track.number - 1] = track.heads(times[shown])
        living = sum(person.alive for person in self._people)
        guessed = self._choice is None and (living or len(self._people)) > 1
        self._ready.append(Subject(times, people, np.full(count, self._person), np.full(count, guessed), self._size))
        self._search.tracks = [
            track for track in self._search.tracks if track.open or not track.number or track.last.time >= until
        ]
