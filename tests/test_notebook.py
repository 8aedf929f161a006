import ast
import base64
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import rlrobot

CELLS = json.loads((Path(__file__).parents[1] / "examples/tutorial.ipynb").read_bytes())["cells"]


def pictures_of(value):
    """As a notebook asks for them."""
    if hasattr(value, "_repr_png_"):
        return [Image.open(io.BytesIO(value._repr_png_()))]
    found = re.findall(r'base64,([^"]+)', value._repr_html_())
    return [Image.open(io.BytesIO(base64.b64decode(each))) for each in found]


def test_the_tutorial_goes_from_an_empty_table_to_the_emulated_cart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, displayed = {}, []
    for cell in (cell for cell in CELLS if cell["cell_type"] == "code"):
        assert (cell["outputs"], cell["execution_count"]) == ([], None)
        *body, last = ast.parse("".join(cell["source"])).body
        exec(ast.unparse(body), names)
        if isinstance(last, ast.Expr):
            displayed.append(eval(ast.unparse(last), names))
        else:
            exec(ast.unparse(last), names)
    empty, filled = displayed[:2]
    assert not empty.to_numpy().any()
    assert filled.R.tolist() == pytest.approx([-4, -3, -2, -1, 0], abs=0.01)
    assert names["run"].outcome == "completed"
    assert sum(len(pictures_of(each)) for each in displayed) == 4
    assert {path.name for path in tmp_path.iterdir()} == {"run.csv", "run.csv.json"}


def test_a_table_is_labelled_in_si_units_and_says_what_the_controller_does():
    policy = rlrobot.train("classic", steps=20_000).policy
    table, controller = policy.table(), policy.controller()
    assert table.index.names == ["position (m)", "velocity (m/s)", "angle (rad)", "rate (rad/s)"]
    assert table.index.levels[2].right[:-1].tolist() == pytest.approx(
        np.radians([-6, -1, 0, 1, 6]), abs=1e-9
    )
    for state in np.random.default_rng(0).normal(size=(30, 4)) * [1, 1, 0.05, 1]:
        assert controller.step(state) == (table.loc[tuple(state)].idxmax(),)


def test_names_are_displayed_as_text():
    world = rlrobot.mdp([[[1], [1]]], [[1, 0]], gamma=0.5, actions=["<b>", "rest"])
    assert "<b>" not in rlrobot.solve(world).table.table().to_html()
    result = rlrobot.solve("world", map="SG").model_copy(update={"name": "<script>"})
    assert "&lt;script&gt;" in result._repr_html_()


def test_training_and_running_a_policy_import_no_pandas():
    program = (
        "import sys, rlrobot; rlrobot.train('cliff', steps=9).policy.controller().step((0, 0));"
        "assert not {'pandas', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
