"""Whatever is done to the bytes of a model, workbook, config or time, it gives a result or a plain refusal."""

import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import cuefuse
import studies
from cuefuse import Engine, InputError
from cuefuse._storage import archive
from cuefuse.errors import CuefuseError
from cuefuse.sheets import seconds
from mocap.test_read_fuzzed import damaged
from oversized import SHEET, members, zipped

READERS = {
    "model": Engine.load,
    "table.xlsx": lambda path: cuefuse.read(path, cuefuse.Table),
    "study.toml": Engine.from_config,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    study = studies.write_study(folder, studies.add_table(folder, studies.people(4)), evaluation={"folds": 2})
    Engine.from_config(study, jobs=0, cache=False).fit().save(folder / "model")
    pd.read_csv(folder / "table.csv").to_excel(folder / "table.xlsx", index=False)
    for name, read in READERS.items():
        read(folder / name)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "member"),
    [*((name, None) for name in READERS), ("model", "index.json"), ("model", "0.npy"), ("table.xlsx", SHEET)],
)
@settings(max_examples=30)
@given(seed=st.integers(0, 2**32))
def test_damage_is_refused_by_the_files_name_or_harmless(folder, name, member, seed):
    if member:
        parts = members(folder / name)
        raw = zipped(parts | {member: bytes(damaged(parts[member], seed))})
    else:
        raw = damaged((folder / name).read_bytes(), seed)
    (path := folder / f"damaged {name}").write_bytes(raw)
    try:
        READERS[name](path)
    except CuefuseError as error:
        assert name == "study.toml" or path.name in str(error) or "no rows" in str(error)


LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
KEYS = st.sampled_from(["a", "$array", "$tuple", "$dict", 1, (1, 2)])


@given(
    st.recursive(
        LEAVES | arrays.arrays(st.sampled_from(["<f4", ">i8", "U2", "?"]), arrays.array_shapes(min_dims=0, min_side=0)),
        lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(KEYS, inner),
        max_leaves=8,
    )
)
def test_any_state_comes_back_from_an_archive(value):
    archive.write(file := io.BytesIO(), {"state": value})
    assert repr(archive.read(file)["state"]) == repr(value)


@settings(max_examples=200)
@given(st.lists(st.text("0159:.,-+e ٣²−%", max_size=9).map(str.strip), min_size=1, max_size=2))
def test_any_text_is_a_finite_time_or_is_named(cells):
    with suppress(InputError):
        assert np.isfinite(seconds(pd.Series(cells), "here")).tolist() == list(map(bool, cells))
