import re
from importlib import import_module
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "inference.md").read_text(encoding="utf-8")


def test_the_examples_print_what_the_page_shows(capsys):
    examples = re.findall(r"```python\n(.*?)```\n```text\n(.*?)```", PAGE, re.DOTALL)
    assert len(examples) == PAGE.count("```python") > 0
    names = {}
    for code, output in examples:
        exec(code, names)
        assert capsys.readouterr().out == output


@pytest.mark.parametrize(
    "module", ["network", "tasks", "frank_wolfe", "oracles", "entropies", "steps"]
)
def test_the_page_lists_every_public_name(module):
    for name in import_module(f"segcli.inference.{module}").__all__:
        assert re.search(f"`{name}[`(]", PAGE)
