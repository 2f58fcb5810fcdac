"""A finding that stands for several layers is accepted only for all of them."""

import pytest
from command import tqlint
from layers import Layers


@pytest.fixture
def run(tmp_path):
    def with_islands(count, *words):
        net = Layers()
        x = net.real(1, 8)
        for name in ["front", "middle", "back"][:count]:
            x = net.op("SIN", [net.dense(x, 8)], net.tensor(shape=[1, 8], name=f"net/{name}/Sin"))
        (tmp_path / "model.tflite").write_bytes(net.ending(net.dense(x)).build())
        return tqlint("model.tflite", *words, cwd=tmp_path)

    return with_islands


def test_a_baseline_does_not_hide_that_a_cause_has_spread(run):
    assert run(2, "--report", "old.json").findings()[0]["location"]["other_layers"] == ["net/middle"]
    baseline = ["--baseline", "old.json", "--tolerance", "size=100"]
    assert [run(count, *baseline).status for count in (1, 2, 3)] == [0, 0, 1]


@pytest.mark.parametrize(("layers", "status"), [(["front"], 1), (["middle"], 1), (["front", "middle"], 0)])
def test_each_layer_needs_its_suppression(run, tmp_path, layers, status):
    entries = [f'[[suppress]]\nrule = "op-not-quantizable"\nlayer = "{layer}"\nreason = "cheap"\n' for layer in layers]
    (tmp_path / "tqlint.toml").write_text("".join(entries))
    done = run(2)
    assert done.status == status and not done.findings("unused-suppression")


def test_a_limit_holds_whichever_rules_are_selected(run):
    assert run(1, "--select", "calib-*", "--max-size", 10).rules() == {"size-limit"}
