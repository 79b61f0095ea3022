"""Turns docstrings that are written to be read in the source into what Griffe's parser expects."""

import inspect
import re
import textwrap

import griffe

import graphsparse

EXAMPLE = re.compile(r"^(?:Examples?:\n(?= +>>> )|(?=>>> ))(.*)", re.M | re.S)
SEVERAL_NAMES = re.compile(r"^    \w+(, \w+)+(?=: )", re.M)
#: A name in backticks, unless it belongs to something else, as in "the batch's `name`".
CODE = re.compile(r"(?<!'s\s)(?<![`\[])`(?:graphsparse\.)?([\w.]+)`(?!`)")
ARXIV = re.compile(r"arXiv\s+(\d{4}\.\d{4,5})")


class Docstrings(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring is None:
            return
        prose, *example = EXAMPLE.split(obj.docstring.value)
        # The parser takes what follows a plain space for a type.
        prose = SEVERAL_NAMES.sub(lambda names: names[0].replace(", ", ",\N{EN SPACE}"), prose)
        prose = CODE.sub(lambda code: link(code, obj), prose)
        prose = ARXIV.sub(r"[arXiv \1](https://arxiv.org/abs/\1)", prose)
        if example:
            prose += "Examples:\n" + textwrap.indent(textwrap.dedent(example[0]), "    ")
        obj.docstring.value = prose


def link(code, obj):
    """A link, if `code` is a public name at the top or in the module of `obj`."""
    if obj.is_function and code[1] in obj.parameters:
        return code[0]
    module = obj.path.split(".")[1:2]
    for path in code[1].split("."), [*module, code[1]]:
        if is_public(graphsparse, *path):
            return f"[{code[0]}][graphsparse.{'.'.join(path)}]"
    return code[0]


def is_public(module, name, *rest):
    if not inspect.ismodule(module) or name not in module.__all__:
        return False
    return not rest or is_public(getattr(module, name), *rest)
