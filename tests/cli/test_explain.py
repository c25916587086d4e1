import json

import pytest

import gainwood as gw


@pytest.fixture
def files(examples, tmp_path):
    gw.fit(examples / "weather.csv", "play", method="id3").save(tmp_path / "model.json")
    return tmp_path / "model.json", examples / "weather.csv"


def test_rows_count_from_one(cli, files):
    answers = [json.loads(cli("explain", *files, "--row", row, "--json").out) for row in range(1, 15)]
    assert [each["prediction"] for each in answers] == gw.load(files[0]).predict(files[1]).tolist()


def test_words_and_picture(cli, files):
    assert "1. outlook is sunny." in cli("explain", *files, "--row", 1).out
    assert "opacity" in cli("explain", *files, "--row", 1, "--as", "svg").out


@pytest.mark.parametrize("arguments", [[], ["--row", 0], ["--row", 15]])
def test_a_row_outside_the_file_is_refused(cli, files, arguments):
    result = cli("explain", *files, *arguments)
    assert result.code == 2
    assert "from 1 to 14" in result.err
