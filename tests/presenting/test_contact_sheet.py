"""The contact sheet of a whole study, and the cache that previews share with other runs."""

import base64
import html
import json
import os
import re
import shlex
import shutil
import subprocess
from collections import Counter
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

import cuefuse
import studies
from cuefuse import Features, NoSignal, Skeleton, Video
from studies import add_audio, add_table, add_texts, lane, people

pytestmark = pytest.mark.slow

RATE, FRAMES = 10, 60
HOSTILE = "<script>document.title='run'</script> & $(x)"
CALLS: Counter[str] = Counter()


class Tracker:
    """Stands in for a network: it finds a left upper arm in every bright frame."""

    reads, gives = Video, Skeleton

    def convert(self, video):
        CALLS["tracked"] += 1
        bright = np.array([frame.mean() > 50 for frame in video])
        if not bright.any():
            raise NoSignal("nobody is in view")
        image = np.where(bright[:, None, None], [(16.0, 24.0), (48.0, 24.0)], np.nan)
        light = np.array([frame.mean() for frame in video])
        positions = np.dstack([image, image[..., :1] + light[:, None, None]])
        return Skeleton(positions, ("left_shoulder", "left_elbow"), video.times, image=image)


class Reach:
    reads = Skeleton

    def extract(self, signal):
        CALLS["extracted"] += 1
        return Features(frames={"reach": signal.positions[:, 1, 2]}, times=signal.times)


TOYS = studies.plugin(readers={"tracker": Tracker}, features={"reach": Reach})
LANES = {"arm": {"kind": "body", "input": "video", "features": "reach", "classifier": "logistic"}}


def film(path, bright, seed):
    random = np.random.default_rng(seed)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("mpeg4", RATE, width=64, height=48)
        for number in range(FRAMES):
            shade = random.integers(100, 140) if number < bright else random.integers(20)
            frame = av.VideoFrame.from_ndarray(np.full((48, 64, 3), shade, np.uint8))
            frame.pts, frame.time_base = number, Fraction(1, RATE)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


@pytest.fixture
def rows(tmp_path):
    """Twelve films. The person leaves early in r1_0, is never in r2_0, and r4_1 is damaged."""
    rows = people(6)
    for number, row in enumerate(rows):
        row["video"] = f"{number}.mp4"
        film(tmp_path / row["video"], {"r1_0": 6, "r2_0": 0}.get(row["id"], FRAMES), number)
    (tmp_path / "9.mp4").write_bytes(b"not a film")
    CALLS.clear()
    return rows


def cards(path):
    """Each recording's HTML by its id, in the page's order."""
    found = re.findall("<article.*?</article>", path.read_text("utf-8"), re.S)
    return {html.unescape(re.search('class="id">(.*?)</bdi>', card)[1]): card for card in found}


def marked(card):
    """Whether each still has the colour in which a left arm is drawn."""
    jpegs = [np.frombuffer(base64.b64decode(text), np.uint8) for text in re.findall('base64,(.*?)"', card)]
    images = [cv2.imdecode(jpeg, cv2.IMREAD_COLOR).astype(int) for jpeg in jpegs]
    return [bool((image[..., 0] - image[..., 2] > 80).any()) for image in images]


def test_the_worst_come_first_with_what_was_seen_and_no_label_is_needed(tmp_path, rows):
    unlabelled = [{"id": row["id"], "video": row["video"]} for row in rows]
    said = studies.engine(tmp_path, unlabelled, LANES, [TOYS]).contact_sheet(tmp_path / "sheet.html")
    found = cards(tmp_path / "sheet.html")
    assert list(found)[:3] == ["r4_1", "r2_0", "r1_0"] and len(found) == 12
    assert "9.mp4 cannot be read" in found["r4_1"] and "nobody is in view" in found["r2_0"]
    assert "10% of the time, 100% of its values" in found["r1_0"]
    assert marked(found["r0_0"]) == [True] * 3 and marked(found["r2_0"]) == [False] * 3
    assert marked(found["r1_0"]) == [True, False, False]
    assert said[0] == "12 recordings; 1 with a file that cannot be read; 2 mostly unmeasured."
    assert "shows people" in (tmp_path / "sheet.html").read_text("utf-8")


@pytest.mark.parametrize("first", ["evaluate", "extract"])
def test_after_a_run_no_preview_tracks_again(tmp_path, rows, first):
    getattr(studies.engine(tmp_path, rows, LANES, [TOYS]), first)()
    assert CALLS["tracked"] == 11
    CALLS.clear()
    engine = studies.engine(tmp_path, rows, LANES, [TOYS])
    engine.contact_sheet(tmp_path / "sheet.html")
    assert engine.preview("r0_0", tmp_path / "one.png") == ["arm: measured"]
    assert engine.preview("r2_0", tmp_path / "none.png") == ["arm: nobody is in view"]
    assert engine.fit().preview({"video": tmp_path / "0.mp4"}, tmp_path / "trained.png") == ["arm: measured"]
    assert not CALLS and marked(cards(tmp_path / "sheet.html")["r0_0"]) == [True] * 3


def test_previews_fill_the_cache_for_a_run(tmp_path, rows):
    engine = studies.engine(tmp_path, rows, LANES, [TOYS])
    engine.preview("r0_0", tmp_path / "one.png")
    engine.contact_sheet(tmp_path / "sheet.png")
    cached = engine.evaluate().predictions
    assert CALLS == {"tracked": 11, "extracted": 10}
    assert cv2.imread(str(tmp_path / "sheet.png")).shape[0] > 6 * 195
    fresh = cuefuse.Engine.from_config(studies.config(tmp_path, rows, LANES), [TOYS], jobs=0, cache=False)
    assert cached.equals(fresh.evaluate().predictions)


class Forgetful(Tracker):
    def convert(self, video):
        found = super().convert(video)
        return found.cut(0, found.times[np.isfinite(found.positions[:, 0, 0])][-1] + 0.05)


def test_frames_that_a_converter_leaves_out_are_unmeasured(tmp_path, rows):
    toys = studies.plugin(readers={"tracker": Forgetful}, features={"reach": Reach})
    for window in (None, 0.3):  # The second takes the skeletons from the cache.
        lanes = {"arm": LANES["arm"] | {"window": window}}
        found = studies.engine(tmp_path, rows[:3], lanes, [toys]).extract().measured
        assert found["time"].tolist() == pytest.approx([1, 1, 0.1], abs=0.01)
    assert CALLS["tracked"] == 3


def test_the_real_face_networks_run_once(tmp_path, data, monkeypatch):
    rows = [{"id": "a", "video": str(data / "emotion-av/videos/01-01-02_01.mp4")}]
    studies.engine(tmp_path, rows, {"face": {"input": "video"}}).extract()
    monkeypatch.setattr(Video, "chunks", lambda self: pytest.fail("The video was passed to a converter."))
    engine = studies.engine(tmp_path, rows, {"face": {"input": "video"}})
    engine.contact_sheet(tmp_path / "sheet.html")
    assert engine.preview("a", tmp_path / "one.png") == ["face: measured"]
    assert len(marked(cards(tmp_path / "sheet.html")["a"])) == 3


def test_sound_words_and_tables_show_what_they_have(tmp_path):
    rows = add_texts(tmp_path, add_audio(tmp_path, people(2)))
    add_table(tmp_path, rows, features=lambda row: {"pulse": 61.5, "skin": "" if row["id"] == "r1_0" else 0.25})
    studies.engine(tmp_path, rows, {name: lane(name) for name in ("audio", "text", "table")}).contact_sheet(
        tmp_path / "s.html"
    )
    name, card = next(iter(cards(tmp_path / "s.html").items()))
    assert name == "r1_0" and "It lacks skin" in card and "pulse 61.5" in card and 'class="sound"' in card
    assert (tmp_path / "text/2.txt").read_text() in card


def test_a_long_study_lists_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr("cuefuse._preview.sheet_page.MAX_CARDS", 3)
    studies.engine(tmp_path, add_table(tmp_path, people(3))).contact_sheet(tmp_path / "s.html")
    assert len(cards(tmp_path / "s.html")) == 3 and "<td>r2_1<td>100%" in (tmp_path / "s.html").read_text("utf-8")


def test_a_film_of_a_whole_study_is_refused_before_any_work(tmp_path, rows):
    with pytest.raises(cuefuse.InputError, match=r"\.html"):
        studies.engine(tmp_path, rows, LANES, [TOYS]).contact_sheet(path=tmp_path / "all.mp4")
    assert not CALLS


def test_the_command_on_a_card_previews_that_recording(tmp_path, data, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    walk = min((data / "mocap").rglob("*.bvh"), key=lambda path: path.stat().st_size)
    studies.write_study(tmp_path, [{"id": "-a b=c", "motion": str(walk), "stop": 0.3}], {"body": {"input": "motion"}})
    assert cli("preview", "study.toml", "--jobs", 0).status == 0
    card = cards(tmp_path / "preview.html")["-a b=c"]
    assert marked(card) == [True] * 3
    command = shlex.split(html.unescape(re.search("<code>(.*)</code>", card)[1]))
    assert cli(*command[1:]).status == 0 and (tmp_path / "preview.mp4").exists()


PROBE = """<script>onload = () => document.body.textContent = JSON.stringify({
  title: document.title,
  ids: [...document.querySelectorAll(".id")].map(id => id.textContent),
  pictures: [...document.images].map(picture => picture.naturalWidth),
  strips: [...document.querySelectorAll(".strip")].map(strip => [...strip.querySelectorAll(".seen")].reduce(
    (sum, run) => sum + run.getBoundingClientRect().width / strip.getBoundingClientRect().width, 0)),
  requests: performance.getEntriesByType("resource").length,
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
})</script></head>"""


def test_in_a_browser_it_is_whole_and_the_users_text_stays_text(tmp_path, rows):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No chromium on PATH; install it to test the page.")
    rows[0]["id"] = rows[0]["label"] = HOSTILE
    studies.engine(tmp_path, rows, LANES, [TOYS], title=HOSTILE).contact_sheet(tmp_path / "sheet.html")
    # Without its content security policy, which would hide a fault in the page itself.
    page = re.sub("<meta http-equiv[^>]*>", "", (tmp_path / "sheet.html").read_text("utf-8"))
    (tmp_path / "probe.html").write_text(page.replace("</head>", PROBE), "utf-8")
    command = [chromium, "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    command += ["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=500,800"]
    command += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command += [f"--user-data-dir={tmp_path / 'user'}", "--dump-dom", (tmp_path / "probe.html").as_uri()]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True)
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", result.stdout, re.S)[1]))
    assert seen["title"].startswith(HOSTILE) and HOSTILE in seen["ids"]
    assert len(seen["pictures"]) == 33 and min(seen["pictures"]) > 200
    assert seen["strips"][:2] == pytest.approx([0.1, 1], abs=0.02)
    assert seen["requests"] == seen["overflow"] == 0
