import json
import subprocess
import sys

import pytest

import gainwood as gw


@pytest.fixture
def saved(examples, tmp_path):
    gw.fit(examples / "weather.csv", "play", method="id3").save(tmp_path / "model.json")
    return tmp_path / "model.json"


def test_text_rules_and_json(cli, saved):
    assert "outlook = overcast" in cli("show", saved).out
    assert "humidity" not in cli("show", saved, "--max-depth", 1).out.partition("Held-out")[0]
    assert "2 of the 5 rules for play" in cli("show", saved, "--as", "rules", "--class", "no").out
    assert len(json.loads(cli("show", saved, "--as", "rules", "--json").out)["rules"]) == 5
    root = json.loads(cli("show", saved, "--json").out)["nodes"][0]
    assert (root["column"], root["branches"][0]["test"]) == ("outlook", "= overcast")


@pytest.mark.parametrize(("name", "start"), [("tree.svg", "<svg"), ("tree.html", "<!doctype html>")])
def test_the_output_name_chooses_the_form(cli, saved, tmp_path, name, start):
    assert cli("show", saved, "--output", tmp_path / name).code == 0
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--as", "rule"], "Did you mean 'rules'"),
        (["--as", "svg", "--json"], "--json does not apply"),
        (["--sort", "rows"], "--as rules"),
        (["--as", "svg", "--highlight", 99], "no node 99"),
        (["--output", "tree.png"], "SVG"),
    ],
)
def test_mistakes_get_one_line(cli, saved, arguments, words):
    result = cli("show", saved, *arguments)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert words in result.err


def test_the_model_is_never_overwritten(cli, saved):
    assert cli("show", saved, "--output", saved).code == 2
    assert gw.load(saved).tree.n_leaves == 5


def test_showing_does_not_load_numba(saved):
    script = """import sys, gainwood
from gainwood.cli.show import FORMS, show
for form in FORMS:
    show(sys.argv[1], form)
gainwood.load(sys.argv[1])._repr_html_()
assert "numba" not in sys.modules"""
    subprocess.run([sys.executable, "-X", "utf8", "-c", script, saved], check=True, capture_output=True)
