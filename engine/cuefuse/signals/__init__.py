"""The built-in signals. The set is open: any class can be a signal, and `timed` says what makes one cuttable."""

from cuefuse.signals.face import Face
from cuefuse.signals.hands import Hands
from cuefuse.signals.skeleton import JOINTS, Skeleton
from cuefuse.signals.subject import Subject
from cuefuse.signals.table import Table
from cuefuse.signals.text import Text
from cuefuse.signals.turns import Turns
from cuefuse.signals.video import Video
from cuefuse.signals.waveform import Waveform

__all__ = ["JOINTS", "Face", "Hands", "Skeleton", "Subject", "Table", "Text", "Turns", "Video", "Waveform"]
