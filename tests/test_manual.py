"""The manual agrees with itself and with the command line."""

import re
import shlex
from contextlib import suppress
from dataclasses import fields
from pathlib import Path

import click
import pytest

from segcli.cli import main
from segcli.training.config import Config

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").glob("*.md"))
MANUAL = [README, *DOCS]
CODE_BLOCK = re.compile(r"^```.*?^```", re.DOTALL | re.MULTILINE)


def read(page):
    return page.read_text("utf-8")


def prose(page):
    return CODE_BLOCK.sub("", read(page))


def inline_code(page):
    return [" ".join(code.split()) for code in re.findall(r"`([^`]+)`", prose(page))]


def relative_links(page):
    targets = re.findall(r'(?:\]\(|src=")([^)"]+)', prose(page))
    return [target for target in targets if "://" not in target]


def anchors(page):
    """Return the anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def options_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text))


def parse(line):
    """Check a command's options and their values, without running it."""
    _, name, *arguments = shlex.split(line.split(" | ")[0], comments=True)
    main.commands[name].make_context(name, arguments)


def each_page(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each_page([*MANUAL, ROOT / "CHANGELOG.md"])
def test_links_resolve(page):
    for link in relative_links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_links_to_every_page():
    assert {f"docs/{page.name}" for page in DOCS} <= set(relative_links(README))


def test_the_pages_that_the_source_cites_exist():
    for file in [*ROOT.glob("segcli/**/*.py"), *ROOT.glob("scripts/*.py")]:
        for page in re.findall(r"docs/[\w-]+\.md", read(file)):
            assert (ROOT / page).exists(), f"{file} cites {page}"


@each_page(MANUAL)
def test_the_commands_shown_parse(page):
    blocks = "\n".join(CODE_BLOCK.findall(read(page))).replace("\\\n", "")
    for line in re.findall(r"^segcli .*", blocks, re.MULTILINE):
        parse(line)
    for code in inline_code(page):
        if re.match(rf"segcli \w|({'|'.join(main.commands)}) -", code):
            # A sentence may name a command or an option without the arguments that it needs.
            with suppress(click.MissingParameter, click.BadOptionUsage):
                parse("segcli " + code.removeprefix("segcli "))


@each_page([page for page in MANUAL if page.name != "benchmarks.md"])  # Its scripts have their own.
def test_the_options_mentioned_exist(page):
    parameters = (each for command in main.commands.values() for each in command.params)
    known = {"--help", *(name for each in parameters for name in each.opts + each.secondary_opts)}
    mentions = (code for code in inline_code(page) if code.startswith("--"))
    assert options_in(" ".join(mentions)) <= known


@pytest.mark.parametrize("name", main.commands)
def test_every_option_is_mentioned(name):
    mentioned = options_in(" ".join(map(read, MANUAL)))
    options = (each for each in main.commands[name].params if isinstance(each, click.Option))
    assert [each.opts for each in options if mentioned.isdisjoint(each.opts)] == []


def test_every_config_key_has_a_row():
    rows = re.findall(r"^\| `(\w+)` \|", read(ROOT / "docs" / "train.md"), re.MULTILINE)
    assert {field.name for field in fields(Config)} <= set(rows)
