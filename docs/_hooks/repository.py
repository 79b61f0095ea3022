"""Brings in what the manual links to outside docs/: the README as the home page, and examples."""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[2]
DOCS, README = ROOT / "docs", ROOT / "README.md"
#: The path in a relative link, without its anchor.
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+")


def on_files(files, config):
    files.append(File.generated(config, page_of(README), content=README.read_text("utf-8")))
    targets = {
        (page.parent / link).resolve()
        for page in [README, *DOCS.rglob("*.md")]
        for link in LINK.findall(page.read_text("utf-8"))
    }
    for path in sorted(targets - {README}):
        if path.exists() and not path.is_relative_to(DOCS):
            files.append(File.generated(config, page_of(path), content=listing(path)))


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri.startswith("source/"):
        return markdown
    here = Path(page.file.src_uri).parent
    folder = ROOT if page.file.src_uri == page_of(README) else DOCS / here
    return LINK.sub(
        lambda link: Path(os.path.relpath(page_of((folder / link[0]).resolve()), here)).as_posix(),
        markdown,
    )


def page_of(path):
    """Where a file of the repository is in the site."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return "index.md" if path == README else f"source/{path.relative_to(ROOT).as_posix()}.md"


def listing(path):
    """A page that shows a file's text, or the files of a folder."""
    names = sorted(file.name for file in path.glob("*") if file.is_file())
    text = "\n".join(names) if path.is_dir() else path.read_text("utf-8")
    return f"# `{path.relative_to(ROOT).as_posix()}`\n\n````{path.suffix[1:]}\n{text}\n````\n"
