import json
import sys

import pytest

import studies
from cuefuse import Engine, InputError, ModelError
from cuefuse_gait.gait_net import GaitNet
from studies import lane


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a cap on a process's address space.")
def test_input_past_a_limit_is_refused_by_name_under_a_cap_on_memory_and_time(tmp_path):
    code = "import sys; import oversized; print(oversized.attempt_all(sys.argv[1]))"
    found = json.loads(studies.python(code, tmp_path))
    assert found and not {name: message for name, (words, message) in found.items() if words not in message}


def test_a_huge_gait_network_is_refused_in_a_config_and_in_a_model():
    with pytest.raises(InputError, match=r"depth.*64"):
        Engine.from_config({"modalities": {"walk": lane(kind="gait", classifier={"name": "gait-net", "depth": 65})}})
    with pytest.raises(ModelError, match="more than 64 layers"):
        GaitNet().set_state({"classes": [0, 1], "layout": {"depth": 65, "last": False}})
