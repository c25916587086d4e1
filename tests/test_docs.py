"""Every example in the README and the manual runs as it is written."""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import textwrap
from urllib.parse import unquote

import pytest

from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^ *(?P<fence>```+)(?P<language>\w*)[^\n]*\n(?P<code>.*?)^ *(?P=fence) *$", re.M | re.S)
QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands(code):
    return [line for line in code.replace("\\\n", " ").splitlines() if line.startswith("gainwood ")]


def run_command(line, cli):
    unquoted = QUOTED.sub("", line).partition(" #")[0]
    if not re.search(r"[|<>;&$*]", unquoted):
        ran = cli(*shlex.split(line, comments=True)[1:])
        return ran.code, ran.err
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    ran = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        env={**os.environ, "PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    return ran.returncode, ran.stderr


def run_page(page, cli):
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        code = textwrap.dedent(block["code"])
        if block["language"] == "python":
            lines_above = "\n" * text.count("\n", 0, block.start("code"))  # so a traceback shows the page
            exec(compile(lines_above + code, page, "exec"), namespace)
        elif block["language"] == "sh":
            for line in commands(code):
                exit_code, errors = run_command(line, cli)
                assert exit_code == 0, f"{page.name}: {line}\n{errors}"


@pytest.fixture
def scratch(tmp_path, monkeypatch, examples):
    shutil.copytree(examples, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


@each_page
@pytest.mark.filterwarnings("ignore::gainwood.errors.LeakWarning")
def test_the_examples_run(page, scratch, cli):
    run_page(page, cli)


@each_page
def test_links_lead_to_files_that_exist(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / unquote(target)).exists()] == []


@pytest.mark.parametrize(
    "example",
    [
        "```python\nrows = 1\n```\n\n- A list:\n  ```python\n  assert rows == 2\n  ```",
        "```sh\ngainwood gain 6,4 \\\n  --split 4,0/3,4\n```",
        "```sh\ngainwood gain 0,0 | cat\n```",
    ],
)
def test_a_wrong_example_is_caught(example, scratch, cli):
    page = scratch / "page.md"
    page.write_text(example)
    with pytest.raises(AssertionError):
        run_page(page, cli)
