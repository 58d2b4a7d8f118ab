"""MkDocs hooks: lay the site out as the repository is, and fill in the two generated pages."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import vtm_bullet as vtm
from vtm_bullet._cli.main import COMMANDS, build_parser

ROOT = Path(__file__).resolve().parents[2]
MARK = "<!-- generated -->"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Give each page, and each file that one links to, its path in the repository.

    The same relative links then work on the site and on a Git host.
    """
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("hw/*.md")]
    linked = {
        (page.parent / target).resolve()
        for page in pages
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    }
    ours = {*pages, *filter(Path.is_file, linked), ROOT / "docs/site/style.css"}
    theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = sorted(path.relative_to(ROOT).as_posix() for path in ours)
    return Files(
        [*theme, *(File(path, str(ROOT), config.site_dir, config.use_directory_urls) for path in paths)]
    )


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Replace all from the mark on, which tells a reader of the source how to get the generated page."""
    written, mark, _ = markdown.partition(MARK)
    if not mark:
        return markdown
    parts = {"reference": python_reference, "commands": command_reference}[page.file.name]()
    return "\n\n".join([written, *parts])


def python_reference() -> Iterator[str]:
    """Yield an entry for each public name: functions, then classes."""
    for name in sorted(vtm.__all__, key=lambda name: (name[0].isupper(), name)):
        yield f"::: vtm_bullet.{name}\n    options: {{toc_label: {name}}}"


def command_reference() -> Iterator[str]:
    """Yield the help of each command."""
    for name in COMMANDS:
        yield from _help(_subcommands(build_parser(name))[name])


def _help(parser: argparse.ArgumentParser) -> Iterator[str]:
    # At a fixed width, and not that of the terminal in which the site is built.
    parser.formatter_class = lambda prog: argparse.HelpFormatter(prog, width=100)
    yield f"## {parser.prog}\n\n```text\n{parser.format_help()}```"
    for each in _subcommands(parser).values():
        yield from _help(each)


def _subcommands(parser: argparse.ArgumentParser) -> dict[str, argparse.ArgumentParser]:
    actions = parser._actions  # argparse has no public way to walk a parser.
    return next((action.choices for action in actions if action.nargs == argparse.PARSER), {})
