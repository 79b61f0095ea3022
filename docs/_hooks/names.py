"""Fills the reference's pages with the public names, so that a new one needs no entry.

`<!-- entries: X -->` becomes the full entries of some names, and `<!-- links: X -->` links to them.
X is a public module such as `graphsparse.coo`, or the folders whose top-level names are meant.
"""

import inspect
import logging
import re
from functools import cache

import graphsparse

MARK = re.compile(r"<!-- (entries|links): (.+?) -->")


@cache
def public_names():
    """Each public path, with the module or folder that marks ask for it by."""
    places = {}
    for name in graphsparse.__all__:
        item, path = getattr(graphsparse, name), f"graphsparse.{name}"
        if inspect.ismodule(item):
            places |= {f"{path}.{member}": path for member in item.__all__}
        else:
            places[path] = item.__module__.split(".")[1]
    return places


def on_page_markdown(markdown, **_):
    return MARK.sub(lambda mark: expand(mark[1], mark[2].split()), markdown)


def expand(form, places):
    paths = [path for path, place in public_names().items() if place in places]
    if form == "links":
        return ", ".join(f"[`{path.rpartition('.')[2]}`][{path}]" for path in paths)
    return "\n\n".join(f"::: {path}" for path in paths)


def on_post_build(config):
    documented = config.plugins["mkdocstrings"].handlers.inventory
    for path, place in public_names().items():
        if path not in documented:
            logging.getLogger("mkdocs.hooks").warning(
                f"{path} is on no page; add {place} to a mark in docs/reference"
            )
