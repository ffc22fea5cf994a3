"""The public surface, the example and the code in the docs."""

import ast
import inspect
import re
import subprocess
import sys
from pathlib import Path

import anyio
import pytest

import streamfuse

ROOT = Path(__file__).parents[1]


def python(*arguments):
    command = [sys.executable, "-W", "error", *arguments]
    finished = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (finished.returncode, finished.stderr) == (0, "")
    return finished.stdout


def test_the_public_names():
    assert {getattr(streamfuse, name).__name__ for name in streamfuse.__all__} == {
        *("fuse", "afuse", "stream", "Accumulator"),
        *("Fusion", "RRF", "Weighted", "Max", "Bounds", "Config", "from_config"),
        *("Hit", "Source", "FusedHit", "Contribution", "Ranking", "SourceReport"),
        *("StreamfuseError", "ConfigError", "SourceError"),
    }


def test_a_program_that_only_fuses_does_not_load_anyio():
    program = "import sys, streamfuse; streamfuse.fuse([['a']]); print('anyio' in sys.modules)"
    assert python("-c", program) == "False\n"


def test_the_quickstart_finds_a_function_and_proves_the_ranking():
    output = python("examples/quickstart.py", 'parse a "url', "--timeout", "600")
    assert re.search(r"\d+ +\d+ +\d+  urllib\.parse\.urlparse: ", output)
    assert output.endswith("The ranking is exact.\n")


def test_the_quickstart_answers_without_a_slow_retriever():
    output = python("examples/quickstart.py", "parse a url", "--slow", "text")
    assert re.search(r"text: .* timed_out", output)
    assert "because the deadline came" in output


PAGES = [
    path
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in path.read_text()
]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_the_code_in_the_docs_runs_and_prints_what_it_says(page, capsys):
    """A page's blocks run as one program. A line `#> text` is a line of its output."""
    source = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    code = compile(source, page.name, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    started = eval(code, {})
    if inspect.iscoroutine(started):
        anyio.run(lambda: started)
    assert capsys.readouterr().out.splitlines() == re.findall(r"# ?> (.*)", source)
