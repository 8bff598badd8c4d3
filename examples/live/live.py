"""Print a model's predictions as a camera and a microphone, or a file, deliver pictures and sound."""

# ruff: noqa: T201
import argparse
import heapq
import queue
import sys
import threading
import time
from contextlib import suppress

import av

import cuefuse

# Chunks that may wait for the model: about two seconds of a camera and a microphone.
BACKLOG = 150


def track(path, kind):
    """A file may have only sound, or only pictures."""
    try:
        return cuefuse.read(path, kind)
    except cuefuse.NoSignal as error:
        print(error, file=sys.stderr)


def from_file(path, sound, picture):
    """The file's chunks in order of time, as devices would give them."""
    tracks = []
    if sound and (whole := track(path, cuefuse.Waveform)):
        tenths = range(int(10 * whole.duration) + 1)
        tracks.append((n / 10, sound, whole.cut(n / 10, (n + 1) / 10)) for n in tenths)
    if picture and (video := track(path, cuefuse.Video)):
        tracks.append((chunk.times[0], picture, chunk) for chunk in video.chunks())
    return ((name, chunk) for _, name, chunk in heapq.merge(*tracks, key=lambda each: each[0]))


def capture(device, name, began):
    """One device's chunks. Its own timestamps are steadier than their arrival, so only the first is set by that."""
    driver, _, address = device.partition(":")
    mono, shift = av.AudioResampler("flt", "mono"), None
    with av.open(address, format=driver) as container:
        for frame in container.decode():
            shift = time.monotonic() - began - frame.time if shift is None else shift
            if isinstance(frame, av.VideoFrame):
                yield name, cuefuse.Video([frame.to_ndarray(format="rgb24")], [frame.time + shift])
            else:
                for part in mono.resample(frame):
                    yield name, cuefuse.Waveform(part.to_ndarray()[0], part.rate, part.time + shift)


def from_devices(devices):
    """Each device is read in a thread of its own, until it ends."""
    arrived, began = queue.Queue(BACKLOG), time.monotonic()

    def read(device, name):
        try:
            for chunk in capture(device, name, began):
                arrived.put(chunk)
        except (av.FFmpegError, ValueError) as error:
            print(f"{device} gives no more: {error}", file=sys.stderr)
        finally:
            arrived.put(None)

    for device, name in devices:
        threading.Thread(target=read, args=(device, name), daemon=True).start()
    for _ in devices:
        yield from iter(arrived.get, None)


def predictions(stream, chunks):
    """A model of the voice alone refuses pictures, and one of the face alone refuses sound. Go on without them."""
    refused = set()
    with stream:
        for name, chunk in chunks:
            if type(chunk) not in refused:
                try:
                    yield from stream.push(name, chunk)
                except cuefuse.InputError as error:
                    refused.add(type(chunk))
                    print(f"Going on without the {type(chunk).__name__}. {error}", file=sys.stderr)
        yield from stream.finish()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a file that `cuefuse train` saved")
    parser.add_argument("--file", help="a recording to play in place of devices")
    parser.add_argument("--camera", metavar="DRIVER:DEVICE", help="such as v4l2:/dev/video0")
    parser.add_argument("--microphone", metavar="DRIVER:DEVICE", help="such as alsa:default")
    parser.add_argument("--sound", help="the model's input for sound, if not 'audio' or 'video'; '' for none")
    parser.add_argument("--picture", help="the model's input for pictures, if not 'video'; '' for none")
    parser.add_argument("--window", type=float, help="seconds; by default, as in training")
    parser.add_argument("--hop", type=float, default=1.0, help="seconds between predictions")
    given = parser.parse_args()
    if bool(given.camera or given.microphone) == bool(given.file):
        parser.error("give --file, or else --camera, --microphone or both")
    if any(device and ":" not in device for device in (given.camera, given.microphone)):
        parser.error("write a device as DRIVER:DEVICE, such as v4l2:/dev/video0")
    try:
        engine = cuefuse.Engine.load(given.model)
        inputs = engine.describe()["inputs"]
        # A model that was trained on videos alone hears their sound under the same name.
        heard = next((name for name in ("audio", "video") if name in inputs), None)
        sound = heard if given.sound is None else given.sound
        picture = "video" if given.picture is None and "video" in inputs else given.picture
        devices = [pair for pair in [(given.microphone, sound), (given.camera, picture)] if all(pair)]
        if not (devices or (given.file and (sound or picture))):
            parser.error(f"give --sound or --picture one of the model's inputs: {', '.join(inputs)}")
        # Whoever is heard is taken to be the subject.
        stream = engine.stream(given.window, given.hop, segments="all")
        for p in predictions(stream, from_devices(devices) if devices else from_file(given.file, sound, picture)):
            best = f"{p.best} {p.probabilities[p.best]:.2f}" if p.best else "-"
            lanes = ", ".join(lane for lane, result in p.modalities.items() if not result.absent)
            print(f"{p.start:7.1f} to {p.stop:.1f} s  {best}  [{lanes}]  {p.decision or p.reason}", flush=True)
    except cuefuse.CuefuseError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
