"""Face, voice and words from videos, as a careful researcher would script it. `bench_videos.py` runs this.

MediaPipe's Face Landmarker on every frame, the Whisper encoder of transformers, and faster-whisper in 8 bits with word
times and one beam. Two processes of one thread each load the models once, and take the largest files first.

Arguments: the bundle `face_landmarker.task`, Whisper's folders for transformers and for CTranslate2, a folder for the
results, and video files.
"""

import sys
import time
from multiprocessing import get_context
from pathlib import Path

RATE, PIECE_SECONDS, STATES_PER_SECOND = 16_000, 30, 50
LAYERS = (2, 3, 4)


class Worker:
    """The models of one process."""

    def __init__(self, bundle, encoder_folder, recogniser_folder, out):
        import torch
        from faster_whisper import WhisperModel as Recogniser
        from transformers import WhisperFeatureExtractor, WhisperModel

        torch.set_num_threads(1)
        self.bundle, self.out = bundle, Path(out)
        self.spectrogram = WhisperFeatureExtractor.from_pretrained(encoder_folder)
        self.encoder = WhisperModel.from_pretrained(encoder_folder).encoder.eval()
        self.recogniser = Recogniser(recogniser_folder, "cpu", compute_type="int8", cpu_threads=1)

    def face(self, path):
        """Each frame's blendshapes and head matrix. A landmarker follows one video, so each gets its own."""
        from face_peer import results

        return [
            [*(shape.score for shape in found.face_blendshapes[0]), *found.facial_transformation_matrixes[0].ravel()]
            for found in results(self.bundle, path)
            if found.face_landmarks
        ]

    def voice(self, sound):
        """The mean state of the middle layers."""
        import torch

        states = []
        for start in range(0, len(sound), PIECE_SECONDS * RATE):
            piece = sound[start : start + PIECE_SECONDS * RATE]
            features = self.spectrogram(piece, sampling_rate=RATE, return_tensors="pt").input_features
            with torch.inference_mode():
                hidden = self.encoder(features, output_hidden_states=True).hidden_states
            states.append(torch.cat([hidden[n][0, : len(piece) * STATES_PER_SECOND // RATE] for n in LAYERS], dim=1))
        return torch.cat(states).mean(dim=0).numpy()

    def words(self, sound):
        segments, _ = self.recogniser.transcribe(sound, beam_size=1, word_timestamps=True)
        return [(word.word, word.start, word.end) for segment in segments for word in segment.words]


def start(*settings):
    global worker
    worker = Worker(*settings)


def measure(path):
    """Saves a video's features, and gives the CPU seconds of its face, voice and words."""
    import numpy as np
    from faster_whisper import decode_audio

    clocks = [time.process_time()]
    face = worker.face(path)
    clocks.append(time.process_time())
    voice = worker.voice(sound := decode_audio(path))
    clocks.append(time.process_time())
    words = worker.words(sound)
    np.savez(worker.out / Path(path).stem, face=face, voice=voice, words=words)
    return np.diff([*clocks, time.process_time()]).tolist()


if __name__ == "__main__":
    paths = sorted(sys.argv[5:], key=lambda path: -Path(path).stat().st_size)
    with get_context("spawn").Pool(2, start, sys.argv[1:5]) as pool:
        print(*map(sum, zip(*pool.imap_unordered(measure, paths), strict=True)))
