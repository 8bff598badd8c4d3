"""Tables laid out as the field's tools export them. All values are synthetic."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import cuefuse
from cuefuse import InputError, NoSignal
from cuefuse._cli.app import app
from cuefuse_tables.columns import Columns
from cuefuse_tables.readers import SheetReader
from cuefuse_tables.scores import Scores


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


@pytest.fixture
def summary(tmp_path):
    """The features that a study takes from the text of one file."""

    def extract(text, ids=("a",), lane=None, name="table.csv", **cells):
        (tmp_path / name).write_text(text, encoding="utf-8")
        config = {"modalities": {"lane": {"kind": "table", "input": "x", **(lane or {})}}}
        manifest = pd.DataFrame({"id": ids, "x": str(tmp_path / name), **cells})
        return cuefuse.Engine.from_config(config, manifest=manifest, cache=False).extract().summary("lane")

    return extract


def quarters(spell):
    """Eight rows, a quarter of a second apart."""
    return [f"{spell(step / 4)},{step}.5" for step in range(8)]


@pytest.mark.parametrize(
    "rows",
    [
        ["timestamp [ns],x", *quarters(lambda t: 1_700_000_000 * 10**9 + int(t * 1e9))],
        ["timestamp_unix,x", *quarters(lambda t: 1_700_000_000_000 + int(t * 1e3))],
        ["unix_timestamp,x", *quarters(lambda t: 1_700_000_000 * 10**6 + int(t * 1e6))],
        ["timestamp,x", *quarters(lambda t: 1_700_000_000.1 + t)],
        ["timestamp,x", *quarters(lambda t: 638_400_000_000_000_000 + int(t * 1e7))],
        ["pupil_timestamp,x", *quarters(lambda t: t - 812.3)],
        ["Recording timestamp [μs],x", *quarters(lambda t: int(t * 1e6))],
        ["TIMETICK(f=10000000),x", *quarters(lambda t: 3_504_312_699_860 + int(t * 1e7))],
        ["TIME(2024/03/05 10:15:00.000),x", *quarters(float)],
        ["Video Time,x", *quarters(lambda t: f"00:00:{t:06.3f}")],
        ["time,x", *quarters(lambda t: f"23:59:{59 + t:05.2f}" if t < 1 else f"00:00:{t - 1:05.2f}")],
        ["start,x", *quarters(lambda t: pd.Timedelta(seconds=t))],
        ["DateTime,x", *quarters(lambda t: f"13/02/2024 10:00:{t:06.3f}")],
        ["Shimmer_A1_Timestamp_FormattedUnix_CAL,x", *quarters(lambda t: f"2024/02/13 10:00:{t:06.3f}")],
        ["sep=,", "S_5F_Timestamp_Unix_CAL,x", "ms,kOhms", *quarters(lambda t: f"{1.7e12 + t * 1e3:.13E}")],
        [
            "#INFO,",
            "#Unit,Millisecond,",
            "#DATA,",
            "Row,Timestamp,x",
            *[f"1,{row}" for row in quarters(lambda t: t * 1e3)],
        ],
        ["a.acq", "250 msec/sample", "1 channels", "EDA", "microsiemens", "min,x,", ",8,", *quarters(lambda t: t / 60)],
        ["a.acq", "250 msec/sample", "1 channels", "EDA", "mV", "milliSec,x", *quarters(lambda t: t * 1e3)],
        ["# Sampling rate (Hz): 4", "y,x", *quarters(lambda t: 0.5)],
        ["# Sampling rate: 4 Hz", "Timestamp,x", *quarters(lambda t: t * 1e3)],
        ["timestamp,system_time_ms,x", *quarters(lambda t: f"{int(t)},{5000 + t * 1e3}")],
        ["frame,approx_time,x", *[f"{step * 6},00:0{step // 4},{step}.5" for step in range(9)]],
    ],
    ids=lambda rows: rows[0],
)
def test_any_clock_gives_seconds_from_the_start(table, rows):
    series = table(lines(*rows))
    np.testing.assert_allclose(series.times[:8], np.arange(8) / 4, atol=1e-4)
    assert series.data["x"].tolist()[:8] == [step + 0.5 for step in range(8)]


def test_a_wristband_states_its_start_and_rate_above_its_values(table):
    acc = table(lines("1700000000.000000, 1700000000.000000", "32.000000, 32.000000", "-5,60", "-4,61"))
    assert (acc.times.tolist(), acc.data.to_numpy().tolist()) == ([0, 1 / 32], [[-5, 60], [-4, 61]])
    pulse = table(lines("1700000010.000000", "1.000000", "70.00", "71.50"))
    assert (pulse.times.tolist(), pulse.data["0"].tolist()) == ([0, 1], [70, 71.5])
    beats = table(lines("1700000000.000000, IBI", "14.25,0.75", "15.125,0.875", "92.5,0.8"))
    assert (beats.times.tolist(), list(beats.data)) == ([14.25, 15.125, 92.5], ["IBI"])


UNITLESS = lines("Timestamp,Joy", *[f"{step * 1000 / 30:.3f},{9 if 60 <= step < 120 else 1}" for step in range(180)])


@pytest.mark.slow
def test_an_open_unit_is_asked_for_only_where_it_matters(summary):
    assert summary(UNITLESS)["Joy_mean"].item() == pytest.approx(11 / 3)
    for cut in ({"start": 2, "stop": 4}, {"lane": {"window": 2}}):
        with pytest.raises(InputError, match=r"milliseconds.*time_unit"):
            summary(UNITLESS, **cut)
    assert summary(UNITLESS, lane={"reader": {"time_unit": "ms"}}, start=2, stop=4)["Joy_mean"].item() == 9
    with pytest.raises(InputError, match="option rate"):
        summary("frame,x\n0,1\n1,2\n", start=0, stop=1)


@pytest.mark.parametrize("step", [8, 8333])
def test_an_eye_trackers_pace_shows_its_unit(table, step):
    rows = [f"{1_500_000_000 + row * step},Valid,3.1" for row in range(121)]
    assert table(lines("Recording timestamp,Validity left,Pupil left", *rows)).times[-1] == pytest.approx(1, abs=0.05)


def test_spans_count_from_the_first_row_or_on_the_devices_own_clock(summary):
    text = lines(
        "timestamp,pulse", *[f"{1700000000 + row / 10:.1f},{90 if 20 <= row < 40 else 60}" for row in range(60)]
    )
    for zero in (0, 1700000000):
        assert summary(text, start=zero + 2, stop=zero + 4)["pulse_mean"].item() == 90


def test_an_excerpt_keeps_its_place_unless_the_option_says_otherwise(table):
    assert table("time,x\n12.0,1\n12.5,2\n").times.tolist() == [12, 12.5]
    assert table("time,x\n12.0,1\n12.5,2\n", from_first_row=True).times.tolist() == [0, 0.5]


def test_a_clock_that_starts_again_gives_way_to_one_that_goes_on(table):
    rows = [f"{row % 30 / 60 + row // 30 / 1000},{row * 100},{row}" for row in range(60)]
    assert table(lines("TIME(2024/03/05 10:15:00),TIMETICK(f=6000),x", *rows)).data["x"].tolist() == list(range(60))
    with pytest.raises(InputError, match="starts again in row 32"):
        table(lines("time,y,x", *rows))


def test_frames_that_a_tracker_disowns_are_unmeasured(table):
    def gaps(*rows):
        data = table(lines(*rows)).data
        return {name: np.flatnonzero(data[name].isna()).tolist() for name in data if data[name].isna().any()}

    assert gaps("time,Happy", "0,FIND_FAILED", "0.1,FIT_FAILED", "0.2,0.3") == {"Happy": [0, 1]}
    assert gaps("time,gaze x [px],worn", "0,5,1", "0.1,6,0") == {"gaze x [px]": [1]}
    assert gaps("time,confidence,norm_pos_x", "0,0.9,0.5", "0.1,0.1,0.5") == {"norm_pos_x": [1]}
    for good, bad in (("Valid", "Invalid"), (0, 4), (1, 0)):
        rows = f"0,{good},3,3", f"0.1,{bad},3,3"
        assert gaps("time,ValidityLeft,PupilLeft,PupilRight", *rows) == {"PupilLeft": [1]}
    rows = "0,0.5,0,20,1,3,0", "0.1,0.5,1,20,0,3,1"
    assert gaps("time,FPOGX,FPOGV,LPD,LPV,LPMM,LPMMV", *rows) == {"FPOGX": [0], "LPD": [1], "LPMM": [0]}
    assert gaps("time,HR,HRV", "0,60,0", "0.1,60,40") == {}


def test_faces_without_ids_are_followed_by_their_boxes(table):
    rows = []
    for frame in range(30):
        faces = [f"{100 + 5 * frame},80,200,0.9,a.mp4,{frame}", f"{700 - frame},80,90,0.1,a.mp4,{frame}"]
        rows += faces[:: 1 if frame % 3 else -1] if frame != 7 else faces[1:]
    faces = table(lines("FaceRectX,FaceRectY,FaceRectWidth,AU12,input,frame", *rows))
    for extractor, name in ((Columns, "AU12_mean"), (Scores, "AU12")):
        with pytest.raises(InputError, match="several faces"):
            extractor().extract(faces)
        smiles = [extractor(face=face).extract(faces).summary[name] for face in (0, 1, "longest")]
        assert smiles == pytest.approx([0.9, 0.1, 0.1])


def test_each_eye_has_its_own_columns(table):
    rows = [
        f"{100 + step / 10 + eye / 100},{eye},{method},{size + 10 * eye}"
        for step in range(4)
        for eye in (1, 0)
        for method, size in (("2d c++", 99), ("pye3d 0.3.0", 30))
    ]
    text = lines("pupil_timestamp,eye_id,method,diameter", *rows)
    both, one = (Columns().extract(table(text, eye=eye)).summary for eye in (None, 1))
    assert (both["diameter_eye0_mean"], both["diameter_eye1_mean"], one["diameter_mean"]) == (30, 40, 40)


@pytest.mark.parametrize(
    ("kept", "dropped"),
    [
        ("norm_pos_x,diameter_3d", "world_index,confidence,model_confidence,model_id,method"),
        ("FPOGX,FPOGD,LPMM,BKDUR,HR", "MEDIA_ID,MEDIA_NAME,CNT,TIMETICK(f=100),FPOGS,FPOGID,FPOGV,BKID,LPMMV,HRV"),
        ("gaze x [px],duration [ms]", "section id,recording id,worn,fixation id,blink id"),
        ("Joy,GSR Raw", "Row,EventSource,SlideEvent,StimType,Duration,SourceStimuliName,SampleNumber"),
        ("Gaze event duration", "Sensor,Recording duration,Eye movement type index,Validity left,Recording name"),
        ("AU12,x_0,Pitch", "FaceRectX,FaceRectWidth,FaceScore,Identity_1,FrameHeight"),
        ("key_resp.rt,key_resp.corr", "trials.thisRepN,trials.thisIndex,thisRow.t,text.started,psychopyVersion"),
        ("CURRENT_FIX_DURATION", "RECORDING_SESSION_LABEL,TRIAL_INDEX,CURRENT_FIX_INDEX,CURRENT_FIX_START,EYE_USED"),
        ("phq1,age", "record_id,redcap_repeat_instance,phq_complete"),
        ("reaction_time,stride time,stress index,duration,status,blink count,HRV,width", "packet_counter"),
    ],
)
def test_bookkeeping_is_no_feature_and_what_looks_like_it_is(summary, kept, dropped):
    noise = np.random.default_rng(0).uniform(0.7, 0.9, (6, kept.count(",") + 1)).round(3)
    rows = [",".join(map(str, [step / 10, *row, *[1] * len(dropped.split(","))])) for step, row in enumerate(noise)]
    features = summary(lines(f"time,{kept},{dropped}", *rows))
    assert list(features.filter(like="_mean")) == [f"{name}_mean" for name in kept.split(",")]


def test_a_pace_is_a_measurement_and_no_time_of_day(summary):
    features = summary("Time,Pace (min/km)\n00:00:00,05:30\n00:00:01,\n00:00:02,06:30\n")
    assert features["Pace (min/km)_mean"].item() == 360


def test_include_names_bookkeeping_too(summary):
    lane = {"features": [{"name": "columns", "include": ["confidence", "FaceScore"]}]}
    features = summary("time,confidence,FaceScore,x\n0,0.5,0.25,1\n", lane=lane)
    assert features.filter(like="_mean").to_numpy().tolist() == [[0.5, 0.25]]


SURVEY = lines(
    "StartDate,Status,IPAddress,Progress,Duration (in seconds),ResponseId,LocationLatitude,PID,Q1",
    "Start Date,Response Type,IP Address,Progress,Duration (in seconds),Response ID,Latitude,Your code,How tense?",
    ",".join(f'"{{""ImportId"":""{name}""}}"' for name in "abcdefghi"),
    "2024-03-05 10:00:00,0,192.0.2.7,100,38,R_x,47.1,008,2",
    "2024-03-05 10:30:00,1,192.0.2.8,100,12,R_y,47.1,,5",
    "2024-03-05 11:00:00,0,192.0.2.9,100,61,R_z,46.2,007,4",
)
ARFF = lines(
    "@relation r",
    "@attribute name string",
    "@attribute F0 numeric",
    "@attribute class numeric",
    "@data",
    "'008',2,?",
    "'007',4,?",
)


@pytest.mark.parametrize(
    ("name", "text", "feature"),
    [
        ("survey.csv", SURVEY, "Q1"),
        ("is09.arff", ARFF, "F0"),
        ("smile.csv", "name;frameTime;F0\n'008';0.000000;2.0\n'007';0.000000;4.0\n", "F0"),
        (
            "smile.csv",
            "file,start,end,F0\nC:\\x\\008.wav,0 days,0 days 00:00:03,2\n/x/007.wav,0 days,0 days 00:00:05,4\n",
            "F0",
        ),
        ("liwc.csv", "Filename,Segment,WC,time\n008.txt,1,80,2\n007.txt,1,90,4\n", "time"),
    ],
)
def test_one_table_serves_all_recordings(summary, name, text, feature):
    features = summary(text, ids=("007", "008"), name=name)
    assert features.drop(columns="WC", errors="ignore").to_dict("list") == {feature: [4, 2]}


def test_frames_of_many_files_in_one_table_or_frame(table):
    index = pd.MultiIndex.from_product([["a.wav", "b.wav"], pd.to_timedelta([0, 0.5, 1], "s")], names=["file", "start"])
    frame = pd.DataFrame({"F0": [1.0, 2, 3, 4, 5, 6]}, index)
    for shared in (table(frame.to_csv()), SheetReader().take(frame)):
        assert shared.select("b").cut(0.5, 2).data.to_dict("list") == {"F0": [5, 6]}
        with pytest.raises(NoSignal, match="column 'file'"):
            shared.select("c")


def test_a_file_or_pictures_of_one_recording_are_no_key(table):
    assert len(table("name;frameTime;F0\n'unknown';0.00;1.5\n'unknown';0.01;2.5\n").select("a").data) == 2
    assert len(table("AU12,input,frame\n0.1,f0.jpg,0\n0.2,f1.jpg,1\n").select("a").data) == 2
    assert len(table("file,rt\ncat.png,0.4\ndog.png,0.6\n", id=False).select("a").data) == 2


def test_rows_are_found_by_their_files(summary):
    text = "file,p_lie\nD:\\study\\p2\\take.wav,0.2\nD:\\study\\p1\\take.wav,0.1\nother.wav,0.9\n"
    videos = ["p1/take.mp4", "p2/take.mp4", "p3/take.mp4"]
    scores = summary(text, ids=("r1", "r2", "r3"), lane={"kind": "scores"}, video=videos)
    np.testing.assert_equal(scores["p_lie"].reindex(["r1", "r2", "r3"]).tolist(), [0.1, 0.2, np.nan])
    with pytest.raises(InputError, match="could each be"):
        summary(text, ids=("take", "other"))
    with pytest.raises(InputError, match="in another folder"):
        summary("file,x\ntake.wav,1\nother.wav,2\n", ids=("r1", "r2", "r3"), video=videos)


def test_ids_that_are_no_file_names_are_not_matched_to_files(summary):
    features = summary("id,x\n1,5\n2,6\n", ids=("2", "17"), video=["2.mp4", "1.mp4"])
    assert features["x"].dropna().to_dict() == {"2": 6}


@pytest.mark.slow
def test_a_model_finds_rows_by_file_and_needs_no_bookkeeping(tmp_path):
    labels = ["calm", "tense"] * 10
    pitch = np.random.default_rng(0).normal(size=20) + [20, 30] * 10
    shared = pd.DataFrame({"file": [f"/x/take{row}.wav" for row in range(20)], "FaceScore": 0.9, "F0": pitch})
    shared.to_csv(tmp_path / "all.csv", index=False)
    names = [f"r{chr(97 + row)}" for row in range(20)]
    rows = {"id": names, "subject": names, "label": labels, "x": str(tmp_path / "all.csv")}
    manifest = pd.DataFrame(rows | {"audio": [f"take{row}.flac" for row in range(20)]})
    config = {"modalities": {"lane": {"kind": "table", "input": "x"}}}
    model = cuefuse.Engine.from_config(config, manifest=manifest, cache=False, jobs=1).fit()
    assert model.predict({"x": tmp_path / "all.csv", "id": "take3"}).decision == "tense"
    (tmp_path / "one.csv").write_text("file,F0\nnew.wav,20.5\n")
    assert model.predict({"x": tmp_path / "one.csv"}).decision == "calm"
    (tmp_path / "none.csv").write_text("file,FaceScore,F0\nnew.wav,0.9,FIT_FAILED\n")
    assert model.predict({"x": tmp_path / "none.csv"}).decision is None


def test_an_old_model_reads_as_it_did(table):
    old = table("timestamp,file,worn,x\n1700000000,a.wav,0,1\n1700000033,b.wav,1,2\n", **SheetReader.former_defaults)
    assert old.times.tolist() == [1700000000, 1700000033]
    assert old.data.to_dict("list") == {"file": ["a.wav", "b.wav"], "worn": [0, 1], "x": [1, 2]}


def test_check_shows_how_tables_were_understood(tmp_path):
    noise = np.random.default_rng(0).random((4, 9, 2)).round(3)
    for number, values in enumerate(noise):
        rows = [f"{step},{step / 60:.4f},{x},{y}" for step, (x, y) in enumerate(values)]
        (tmp_path / f"{number}.csv").write_text(lines(f"CNT,TIME(2024/03/0{number + 1} 10:15:00),FPOGX,LPMM", *rows))
    rows = [f"r{number},s{number},{'ab'[number % 2]},{number}.csv" for number in range(4)]
    (tmp_path / "manifest.csv").write_text(lines("id,subject,label,gaze", *rows))
    lane = 'kind = "table"\ninput = "gaze"\nfeatures = [{name = "columns", exclude = "LPMM"}]'
    config = lines(
        'manifest = "manifest.csv"', "[modalities.one]", lane, "[modalities.two]", lane, 'classifier = "lda"'
    )
    (tmp_path / "study.toml").write_text(config)
    command = ["check", str(tmp_path / "study.toml")]
    (reading,) = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["tables"]
    assert (reading["lanes"], reading["files"]) == (["one", "two"], 4)
    assert (reading["time"], reading["unit"], reading["features"]) == ("TIME", "seconds", ["FPOGX"])
    assert list(reading["left_out"]) == ["CNT", "LPMM"]
    shown = CliRunner().invoke(app, command).stdout
    assert "Time: TIME, in seconds" in shown
    assert "Left out, a counter or a clock: CNT" in shown


def test_names_and_a_rate_in_a_comment_serve_as_the_header(summary):
    device = {"column": ["nSeq", "I1", "O1", "A1"], "sampling rate": 10, "time": "9:39:1.0"}
    rows = [f"{step % 16}\t0\t1\t{500 + 10 * (step // 10)}\t" for step in range(30)]
    text = lines("# OpenSignals Text File Format", f"# {json.dumps({'00:07': device})}", "# EndOfHeader", *rows)
    assert summary(text, name="a.txt", start=1, stop=2).iloc[0].to_dict() == {"A1_mean": 510, "A1_std": 0}


def test_a_report_of_several_sessions_gives_each_its_rows_in_milliseconds(summary):
    rows = [f"s{row // 4},1,{5_000_000 + row},{900 + row}" for row in range(8)]
    text = lines("RECORDING_SESSION_LABEL,TRIAL_INDEX,TIMESTAMP,LEFT_PUPIL_SIZE", *rows)
    features = summary(text, ids=("s0", "s1"), start=0, stop=0.002)
    assert features.filter(like="_mean").to_dict("list") == {"LEFT_PUPIL_SIZE_mean": [900.5, 904.5]}


def test_recordings_are_not_averaged_for_want_of_a_known_key(summary):
    text = "joy,Teilnehmer\n1,p1\n2,p2\n6,p3\n"
    with pytest.raises(InputError, match='id = "Teilnehmer"'):
        summary(text, ids=("p1", "p2"))
    assert summary(text, ids=("p1", "p2"), lane={"reader": {"id": "Teilnehmer"}})["joy"].tolist() == [1, 2]
    assert summary(text, ids=("p1",), lane={"reader": {"id": False}})["joy_mean"].item() == 3
    assert summary("rt,key\n1,a\n2,b\n6,a\n")["rt_mean"].item() == 3
    assert summary("Source (A),WC\np1,10\np2,30\n", ids=("p2",))["WC"].item() == 30
    with pytest.raises(InputError, match="instname"):
        summary("name;frameTime;F0\n'unknown';0.0;21.5\n'unknown';0.0;30.5\n")
    assert summary("name;frameTime;F0\n'unknown';0.0;21.5\n'unknown';0.01;30.5\n")["F0_mean"].item() == 26


@pytest.mark.slow
def test_a_timeline_finds_rows_by_file_and_asks_for_an_open_unit(tmp_path):
    noise = np.random.default_rng(0).normal(size=(8, 16))
    rows = [f"take{n}.wav,{step / 4},{noise[n, step] + 9 * (n % 2):.3f}" for n in range(8) for step in range(16)]
    (tmp_path / "all.csv").write_text(lines("file,time,Joy", *rows))
    names = list("abcdefgh")
    cells = {"id": names, "subject": names, "label": ["calm", "tense"] * 4, "x": str(tmp_path / "all.csv")}
    manifest = pd.DataFrame(cells | {"audio": [f"take{n}.flac" for n in range(8)]})
    config = {"modalities": {"lane": {"kind": "table", "input": "x", "window": 2}}}
    model = cuefuse.Engine.from_config(config, manifest=manifest, cache=False, jobs=1).fit()
    assert [each.best for each in model.timeline(manifest[:2], hop=2)] == ["calm", "calm", "tense", "tense"]
    (tmp_path / "open.csv").write_text(UNITLESS)
    with pytest.raises(InputError, match="time_unit"):
        list(model.timeline({"x": tmp_path / "open.csv"}))


def test_a_listing_parted_by_spaces_may_end_on_an_undefined_value(summary):
    text = lines("Time_s   F0_Hz", "0.01   100.5", "0.02   --undefined--", "0.03   120.5", "0.04   --undefined--")
    assert summary(text, name="pitch.txt")["F0_Hz_mean"].tolist() == [110.5]


def test_counts_of_samples_that_differ_between_channels_are_no_data(summary):
    text = lines("CH1\tCH2", "120\t60", *(f"{1.5 + row % 2}\t{'0.25' if row < 60 else ''}" for row in range(120)))
    assert summary(text, name="channels.txt")["CH1_mean"].tolist() == [2.0]
