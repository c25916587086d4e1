"""Commands as a newcomer first types them."""

import pytest


@pytest.fixture
def weather(examples):
    return examples / "weather.csv"


@pytest.mark.parametrize("command", ["predict", "check", "explain"])
def test_a_table_in_place_of_the_model_is_named_as_one(cli, weather, command):
    done = cli(command, weather, "model.json")
    assert done.code == 2
    assert "is a table, but this command takes a model first" in done.err


def test_columns_between_commas_get_the_right_spelling(cli, weather):
    done = cli("fit", weather, "-t", "play", "--ignore", "windy,humidity")
    assert done.code == 2
    assert "--ignore windy --ignore humidity" in done.err


def test_a_name_with_a_comma_is_still_one_column(cli, tmp_path):
    (tmp_path / "t.csv").write_text('"a,b",x,y\n1,1,no\n2,2,yes\n')
    assert cli("fit", tmp_path / "t.csv", "-t", "y", "--ignore", "a,b").code == 0


def test_a_report_is_not_written_under_the_name_of_another_format(cli, weather, tmp_path):
    done = cli("fit", weather, "-t", "play", "--report", tmp_path / "r.pdf")
    assert (done.code, list(tmp_path.iterdir())) == (2, [])
    assert "FILE.html" in done.err


def test_show_and_export_point_to_each_other(cli):
    assert "gainwood export MODEL --as dot" in cli("show", "model.json", "--as", "dot").err
    assert "gainwood show MODEL --as svg" in cli("export", "model.json", "--as", "svg").err


def test_help_is_a_command_too(cli):
    assert cli("help", "fit").out == cli("fit", "--help").out != cli("help").out


def test_grades_taken_as_classes_come_with_the_way_to_regression(cli, tmp_path):
    (tmp_path / "t.csv").write_text("x,grade\n1,3\n2,4\n3,5\n")
    fit = ("fit", tmp_path / "t.csv", "-t", "grade")
    assert "--task regression" in cli(*fit).err
    assert "--task" not in cli(*fit, "--task", "classification").err
