"""A corpus's own sheet as the manifest, by `[columns]` and `labels.ignore`."""

import re

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cuefuse
import studies
from cuefuse import InputError, Text
from cuefuse._model.recording_list import RecordingList
from cuefuse._registry.registry import Registry
from cuefuse._study.config import Config
from cuefuse._study.id_patterns import IdPattern
from cuefuse._study.study import Study

REGISTRY = Registry(())
WHO = {"id": "Clip", "label": "Truth", "subject": {"pattern": "{subject}_{take}"}}
SAID = WHO | {"text": {"text": "Said"}}
FILES = WHO | {"text": "texts/{Clip}.txt"}


def sheet(count=8):
    words = ("we never went there\nhonestly", "we went home, then")
    return [{"Clip": f"p{n // 2}_{n % 2}.mp4", "No": n, "Truth": n % 2, "Said": words[n % 2]} for n in range(count)]


def touch(folder, *paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text("some words")


def study(folder, rows, columns, lane=None, **more):
    studies.write_csv(folder / more.setdefault("manifest", "sheet.csv"), rows)
    settings = {"columns": columns, "modalities": {"a": lane or studies.lane("text")}, **more}
    return Study.resolve(Config.parse(settings, "config"), folder, REGISTRY)


def paths(folder, manifest):
    found = (row.inputs.get("text") for row in manifest.recordings)
    return [path and path.relative_to(folder).as_posix() for path in found]


@pytest.mark.parametrize(
    ("template", "file"),
    [
        ("v/{Clip}", "v/p0_1.mp4"),
        ("v/{Clip}.mp4", "v/p0_1.mp4"),
        ("v/{id}_au.txt", "v/p0_1_au.txt"),
        ("v/{clip}.npy", "v/p0_1.mp4.npy"),
        ("v\\{subject}\\run_{take}.txt", "v/p0/run_1.txt"),
        ("{No:03}/{No:02d}.txt", "007/07.txt"),
        ("{Truth}/{id}", "1/p0_1.mp4"),
        ("{label}/{id}", "Truthful/p0_1.mp4"),
        ("*/*/{id}", "a/b/p0_1.mp4"),
        ("./*/{id}", "Truthful/p0_1.MP4"),
    ],
)
def test_a_template_finds_the_file(tmp_path, template, file):
    touch(tmp_path, file)
    rows = [sheet()[1] | {"No": "7.0"}]
    found = study(tmp_path, rows, WHO | {"text": template}, labels={"map": {1: "truthful"}}).manifest()
    assert paths(tmp_path, found) == [file]


def test_missing_files_are_errors_unless_optional_and_a_wrong_template_always_is(tmp_path):
    touch(tmp_path, "texts/p0_0.txt", "texts/p1_0.txt")
    with pytest.raises(InputError, match=r"(?s)row 3.*texts/p0_1.txt.*optional = true.*row 5.*p1_1.txt"):
        study(tmp_path, sheet(4), FILES).manifest()
    optional = study(tmp_path, sheet(4), WHO | {"text": {"path": FILES["text"], "optional": True}})
    assert paths(tmp_path, optional.manifest()) == ["texts/p0_0.txt", None, "texts/p1_0.txt", None]
    assert paths(tmp_path, optional.using(studies.write_csv(tmp_path / "one.csv", sheet()[1:2])).manifest(partial=True))
    with pytest.raises(InputError, match=r"leads to no file in any row.*text/p0_0\.txt"):
        study(tmp_path, sheet(4), WHO | {"text": {"path": "text/{id}.txt", "optional": True}}).manifest()


def test_all_faults_of_the_rows_are_named_at_once(tmp_path):
    touch(tmp_path, "a/p0_0.txt", "b/p0_0.txt", "a/p1_0.txt", "a/van_der_1.txt", "secret.txt")
    rows = [sheet()[0] | {"Clip": clip} for clip in ("p0_0", "p1_0", "van_der_1", "p1_0", "p2_0", "../secret")]
    with pytest.raises(InputError) as error:
        study(tmp_path, rows, WHO | {"text": "*/{id}.txt"}).manifest()
    for named in ("a/p0_0.txt, b/p0_0.txt", "'van_der_1' does not fit", "rows 3, 5 repeat", "p2_0.txt", "leads out"):
        assert named in str(error.value)


@pytest.mark.parametrize(
    ("rule", "clip", "subject"),
    [
        ({"pattern": "{subject}_{take}"}, "BF001_1PT", "BF001"),
        ({"pattern": "user{Subject}_*"}, "User07_run_2.avi", "07"),
        ({"pattern": "*_{subject}"}, "take_s1.5.wav", "s1.5"),
        ({"regex": r"^[BW][FM](\d{3})"}, "BF001_1PT", "001"),
        ({"regex": r"(?P<subject>[A-Z]+\d+)_\d(?P<valence>P|N)"}, "BF001_1PT.wmv", "BF001"),
        ({"from": "Said", "regex": "(ne.er)"}, "x", "never"),
        ({"pattern": "*_{subject}_*"}, "a_b_c_d", "can be split in several ways"),
        ({"pattern": "{subject}x{take}"}, "1x2x3", "can be split in several ways"),
        ({"regex": r"(\d+)"}, "none", "does not fit"),
        ({"regex": "(a*)a*a*a*a*a*a*a*b"}, "a" * 200, "could take too long"),
    ],
)
def test_a_subject_is_parsed_from_the_id_or_the_id_is_named(tmp_path, rule, clip, subject):
    found = study(tmp_path, [sheet()[0] | {"Clip": clip, "id": "1"}], SAID | {"subject": rule})
    if " " in subject:
        with pytest.raises(InputError, match=subject) as error:
            found.manifest()
        assert clip[:50] in str(error.value)
    else:
        assert found.manifest().column("subject") == [subject]


@given(st.lists(st.text("ab1 é", min_size=1, max_size=4).filter(str.strip), min_size=1, max_size=4))
def test_a_pattern_splits_as_its_separator_does(parts):
    cell = "_".join(parts)
    expected = dict(zip("abc", map(str.strip, parts), strict=True)) if len(parts) == 3 else "does not fit"
    assert IdPattern.of_pattern("{a}_{b}_{c}").parse([cell]) == {cell: expected}


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"label": "Truht"}, "Did you mean 'Truth'"),
        ({"id": "Clpi", "text": "t/{Nr}.txt"}, "(?s)no column 'Clpi'.*no column 'Nr'"),
        ({"text": "all.csv"}, 'write {path = "all.csv"}'),
        ({"text": "Said"}, "no file"),
        ({"text": "t/{id"}, "braces hold"),
        ({"text": {"paht": "x"}}, "Did you mean 'path'"),
        ({"text": {"path": "x", "text": "y"}}, "one of path"),
        ({"text": {"text": "Said", "optional": True}}, "optional goes with path"),
        ({"text": {"regex": "(.)"}}, "not a file"),
        ({"id": "{subject}"}, "made from each other"),
        ({"subject": {"pattern": "{person}_{take}"}}, "must be called subject"),
        ({"subject": {"pattern": "{subject}{take}"}}, "or give a regex"),
        ({"subject": {"regex": "("}}, "not a regular expression"),
        ({"subject": {"regex": "(a)(b)"}}, "name the groups"),
        *(({"subject": {"regex": text}}, "for ever") for text in ("(a+)+b", "(a|a){99}", r"(a*)\1", "(?=a*)(b)")),
        *(({"text": {"path": text}}, "must stay within") for text in ("../{id}", "/x/{id}", "C:\\x", "a/../../b")),
        ({"text": {"features": ["No", "truth"]}}, "cannot be a feature"),
        ({"text": {"features": "AU*"}}, "no column matches"),
    ],
)
def test_a_mistake_in_the_mapping_names_its_remedy(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        RecordingList.read(study(tmp_path, sheet(), SAID | columns))


def test_the_root_is_where_templates_begin_except_for_a_model(tmp_path):
    touch(tmp_path, "texts/p0_0.txt")
    found = study(tmp_path, sheet(1), FILES, root="..", manifest="notes/sheet.csv")
    assert paths(tmp_path, found.manifest()) == ["texts/p0_0.txt"]
    assert tmp_path / "texts/p0_0.txt" in set(found.sources()) and "root" not in found.spelt_out()
    with pytest.raises(InputError, match="leads to no file"):
        found.using(tmp_path / "notes/sheet.csv").manifest(partial=True)


def test_an_id_may_be_made_of_columns_and_times_renamed_or_disowned(tmp_path):
    rows = [row | {"start": 60, "end": "1:05"} for row in sheet(2)]
    columns = SAID | {"id": "u{No:02}_{Truth}"}
    first = study(tmp_path, rows, columns | {"stop": "end"}).manifest().recordings[0]
    assert (first.id, first.times) == ("u00_0", {"start": 60, "stop": 65})
    uncut = study(tmp_path, rows, columns | {"start": False})
    assert uncut.manifest().recordings[0].times == {}
    assert Config.parse(uncut.spelt_out(), "saved").columns == uncut.config.columns


@pytest.mark.parametrize(
    "spellings", [("0", "1"), ("0.0", "1.0"), ("0,0", "1,00"), ("FALSE", "TRUE"), ("0", "True", "false", "1.0")]
)
@pytest.mark.parametrize("positive", [0, False, "lie"])
def test_a_truth_column_is_the_same_however_it_was_saved(tmp_path, spellings, positive):
    rows = [row | {"Truth": spellings[n % len(spellings)]} for n, row in enumerate(sheet())]
    labels = RecordingList.read(
        study(tmp_path, rows, SAID, labels={"map": {0: "lie", 1: "truth"}, "positive": positive})
    ).labels
    assert (labels.classes, labels.positive, labels.y.tolist()) == (("lie", "truth"), "lie", [0, 1] * 4)


def test_ignored_rows_are_dropped_before_anything_is_asked_of_them(tmp_path):
    touch(tmp_path, *(f"texts/{row['Clip'][:-4]}.txt" for row in sheet()))
    rows = [*sheet(), {"Clip": "pilot", "Truth": "N/A"}, {"Clip": "p9_0", "Truth": 2}, {"No": "Pilot"}]
    labels = {"map": {2: "unsure"}, "ignore": ["n/a", "Unsure", ""]}
    found = study(tmp_path, rows, FILES, labels=labels)
    assert RecordingList.read(found).labels.ignored == {"N/A": 1, "2": 1, "": 1}
    assert len(found.manifest().recordings) == 8
    assert paths(tmp_path, found.manifest(partial=True))[7:] == ["texts/p3_1.txt", None, None]
    with pytest.raises(
        InputError, match=re.escape("empty in rows 10. Fill it in, or leave those rows out with ignore")
    ):
        RecordingList.read(study(tmp_path, [*sheet(), {"Clip": "p9_0"}], SAID))
    with pytest.raises(InputError, match="leaves none"):
        study(tmp_path, sheet(), SAID, labels={"ignore": [0, 1]}).manifest()


def test_a_baseline_needs_no_label_even_where_unlabelled_rows_are_ignored(tmp_path):
    rows = [*sheet(), {"Clip": "p0_warmup", "Said": "hello"}, {"Clip": "p0_5"}]
    lane = studies.lane("text", baseline={"take": "warmup"})
    found = study(tmp_path, rows, SAID, lane, labels={"ignore": ""})
    assert [(row.id, row.subject) for row in found.manifest().baseline_rows] == [("p0_warmup", "p0")]
    assert (found.manifest().ignored, len(found.manifest(partial=True).baseline_rows)) == ([""], 1)


def test_a_cell_of_text_is_never_a_path(tmp_path):
    touch(tmp_path, "a.txt")
    rows = [row | {"Said": said} for row, said in zip(sheet(3), ("a.txt", 'one,_x000D_\n"two"', ""), strict=True)]
    found = study(tmp_path, rows, SAID)
    for manifest in (found.manifest(), found.using(tmp_path / "sheet.csv").manifest(partial=True)):
        assert [row.inputs.get("text") for row in manifest.recordings] == [Text("a.txt"), Text('one,\r\n"two"'), None]


def test_an_edited_transcript_is_not_served_from_the_cache(tmp_path):
    config = {"columns": SAID, "modalities": {"a": studies.lane("text")}}
    engine = cuefuse.Engine.from_config(config, jobs=0).fit(sheet(16))
    before = [p.probabilities["0"] for p in engine.predict_manifest(sheet(2))]
    swapped = [row | {"Said": other["Said"]} for row, other in zip(sheet(2), sheet(2)[::-1], strict=True)]
    assert [p.probabilities["0"] for p in engine.predict_manifest(swapped)] == before[::-1]
    assert before[0] > 0.5 > before[1]


def test_features_from_the_sheet_never_include_the_label(tmp_path):
    rows = [{"x": f"{n * n},5", "site": n % 3, **row} for n, row in enumerate(sheet())]
    config = {"columns": SAID | {"table": {"features": "*"}}, "modalities": {"a": studies.lane()}}
    engine = cuefuse.Engine.from_config(config | {"evaluation": {"group": "site"}}, jobs=0)
    summary = engine.extract(studies.write_csv(tmp_path / "sheet.csv", rows)).summary("a")
    assert summary.to_dict("list") == {"x": [n * n + 0.5 for n in range(8)]}
    rows[3]["x"] = "oops"
    with pytest.raises(InputError, match=r"sheet.csv, column 'x': not a number in row 5 "):
        engine.extract(studies.write_csv(tmp_path / "sheet.csv", rows))


def test_other_manifests_may_be_like_the_sheet_or_plain(tmp_path):
    touch(tmp_path, "texts/p0_0.txt", "texts/p0_1.txt", "own.txt")
    found = study(tmp_path, sheet(2), FILES | {"stop": "No", "start": False}, sheet="Clips")
    plain = [{"id": "new", "subject": "s", "label": "1", "text": str(tmp_path / "own.txt"), "start": 1}]
    book = openpyxl.Workbook()
    for row in (list(plain[0]), list(plain[0].values())):
        book.active.append(row)
    book.save(tmp_path / "plain.xlsx")
    for given_as in (plain, pd.DataFrame(plain), tmp_path / "plain.xlsx"):
        manifest = found.using(given_as).manifest()
        assert (paths(tmp_path, manifest), manifest.recordings[0].times) == (["own.txt"], {"start": 1})
    unlabelled = studies.write_csv(tmp_path / "new.csv", [{"Clip": "p0_1"}])
    assert paths(tmp_path, found.using(unlabelled).manifest(partial=True)) == ["texts/p0_1.txt"]


@pytest.mark.parametrize(("rule", "cell"), [("texts/{text}.txt", "a"), ("texts/{id}.txt", "a web address")])
def test_a_column_named_as_the_input_is_taken_for_paths_only_if_it_lists_files(tmp_path, rule, cell):
    touch(tmp_path, "texts/a.txt", "own.txt")
    found = study(tmp_path, [{"id": "a", "text": cell}], {"text": rule})
    plain = studies.write_csv(tmp_path / "plain.csv", [{"id": "a", "text": "own.txt"}])
    for path, expected in ((tmp_path / "sheet.csv", "texts/a.txt"), (plain, "own.txt")):
        assert paths(tmp_path, found.using(path).manifest(partial=True)) == [expected]


def test_a_column_of_paths_may_be_optional_and_a_misspelt_heading_is_never_passed_over(tmp_path):
    touch(tmp_path, "a.txt")
    rows = [{"id": n, "label": 0, "Truth": 1, "text": text} for n, text in enumerate([tmp_path / "a.txt", "gone.txt"])]
    columns = {"text": {"path": "{text}", "optional": True}}
    assert paths(tmp_path, study(tmp_path, rows, columns).using(rows).manifest()) == ["a.txt", None]
    with pytest.raises(InputError, match="Did you mean 'Truth'"):
        study(tmp_path, rows, columns | {"label": "Truht"}).using(rows).manifest().column("label")


def test_a_test_manifest_is_mapped_too(tmp_path):
    studies.write_csv(tmp_path / "test.csv", [*sheet(12)[8:], {"Clip": "p9_0", "Truth": "?"}])
    more = {"evaluation": {"test_manifest": "test.csv"}, "labels": {"ignore": "?"}}
    labels = RecordingList.read(study(tmp_path, sheet(), SAID, **more)).labels
    assert (labels.subjects[8:].tolist(), labels.ignored) == (["p4", "p4", "p5", "p5"], {"?": 1})


@pytest.mark.slow
def test_the_trial_s_published_sheet_gives_its_gestures_and_transcripts(data):
    trial = data / "real-life-trial"
    columns = {"label": "class", "table": {"features": "*"}, "text": "transcripts/{id}.txt"}
    config = {"modalities": {"gestures": studies.lane(), "words": studies.lane("text")}, "columns": columns}
    found = cuefuse.Engine.from_config(config, jobs=0).extract(trial / "gestures_as_published.csv")
    expected = pd.read_csv(trial / "gestures_as_published.csv", index_col="id").drop(columns="class")
    assert found.summary("gestures").to_dict() == expected.to_dict()
    assert not found.absent.get("words")


@pytest.mark.parametrize(
    ("columns", "column", "remedy"),
    [
        ({"text": "Said"}, "text", 'write text = {text = "Said"}'),
        ({"subject": "{subject}_{take}"}, "text", 'write {pattern = "{subject}_{take}"}'),
        ({}, "Texts/{id}.txt", "Give a template a name under [columns]"),
    ],
)
def test_an_obvious_guess_is_answered_once_with_what_to_write(tmp_path, columns, column, remedy):
    rows = [{"id": f"s{n}_1", "Said": "I was at home with my sister all day"} for n in range(3)]
    manifest = studies.write_csv(tmp_path / "sheet.csv", rows)
    config = {"manifest": manifest, "columns": columns, "modalities": {"text": {"input": column}}}
    with pytest.raises(InputError) as error:
        cuefuse.Engine.from_config(config, jobs=0).extract()
    assert str(error.value).count(remedy) == 1
