"""The config's JSON Schema, and what else the wheel holds for other tools."""

import json
import re
import tomllib
from importlib.resources import files
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from jsonschema import Draft202012Validator

from cuefuse import InputError
from cuefuse._study.config import Config

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads(files("cuefuse").joinpath("config.schema.json").read_text(encoding="utf-8"))
LANE = "[modalities.a]\ninput = 'a'\n"


def test_the_shipped_schema_is_current(cli):
    Draft202012Validator.check_schema(SCHEMA)
    assert json.loads(cli("schema").out) == SCHEMA, "Run: cuefuse schema > engine/cuefuse/config.schema.json"


def test_every_config_in_the_docs_and_examples_is_valid():
    texts = [path.read_text("utf-8") for folder in ("examples", "engine") for path in (ROOT / folder).rglob("*.toml")]
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")):
        texts += re.findall(r"^```toml\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    configs = [config for config in map(tomllib.loads, texts) if "project" not in config]
    assert len(configs) > 10
    for config in configs:
        Draft202012Validator(SCHEMA).validate(tomllib.loads(LANE) | config)


@pytest.mark.parametrize(
    ("text", "valid"),
    [
        *((f"features = {given}", True) for given in ("'a'", "{name = 'a', b = 1}", "['a', {name = 'b'}]")),
        *((f"features = {given}", False) for given in ("[]", "{b = 1}", "3", "[3]")),
        *((f"[evaluation]\nfolds = {given}", given in ("2", "'each'")) for given in ("2", "'each'", "1", "'all'")),
        ("classifier = 'a'\nreader = {any = 1}\nwindow = 2\n[fusion]\nrule = {name = 'a', b = 1}", True),
        ("[evaluation]\nconfounds = 'sex'\ntrain_on = {day = 1, site = ['a', 2]}", True),
        ("[labels]\nmap = {lie = 1}\npositive = 1", True),
        *((f"{table}\nstray = 1", False) for table in ("", "[labels]", "[fusion]", "[evaluation]", "[stray]")),
        *((text, False) for text in ("window = 0", "classifier = ['a']", "[modalities.b]", "[fusion.priors]\na = 0")),
    ],
)
def test_the_schema_and_the_engine_agree(text, valid):
    config = tomllib.loads(LANE + text)
    assert Draft202012Validator(SCHEMA).is_valid(config) == valid
    if valid:
        assert Config.parse(config, "config").modalities
    else:
        with pytest.raises(InputError):
            Config.parse(config, "config")


def test_the_wheel_holds_the_schema_the_mark_of_types_and_the_templates():
    shipped = {Path(file.distribution_path).as_posix() for file in WheelBuilder(str(ROOT)).recurse_included_files()}
    templates = {f"cuefuse/_scaffold/templates/{path.name}" for path in ROOT.glob("engine/*/_scaffold/templates/*")}
    assert templates and shipped >= {"cuefuse/config.schema.json", "cuefuse/py.typed", *templates}
