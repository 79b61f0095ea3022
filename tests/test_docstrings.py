"""Every public docstring, which the API reference shows, covers the arguments and the result."""

import inspect
import re
from types import FunctionType, MethodType

import pytest

import graphsparse as gs


def public(module):
    """Each public function, class, method and property, with its path."""
    for name in module.__all__:
        item, path = getattr(module, name), f"{module.__name__}.{name}"
        if inspect.ismodule(item):
            yield from public(item)
            continue
        yield path, item
        for key in vars(item) if inspect.isclass(item) else ():
            member = getattr(item, key, None)
            if key[0] != "_" and isinstance(member, property | FunctionType | MethodType):
                yield f"{path}.{key}", member


def section(doc, title):
    found = re.search(rf"^{title}:\n((?:    .*\n?)+)", doc, re.M)
    return found[1] if found else ""


@pytest.mark.parametrize("item", [pytest.param(item, id=path) for path, item in public(gs)])
def test_it_describes_each_parameter_and_the_result(item):
    assert item.__doc__
    if isinstance(item, property):
        return
    doc, signature = inspect.cleandoc(item.__doc__), inspect.signature(item)
    # The parameters of a class that only holds a result are its attributes.
    entries = section(doc, "Args") or section(doc, "Attributes")
    named = ", ".join(re.findall(r"^    \**(\w[\w, ]*): ", entries, re.M)).split(", ")
    assert sorted(filter(None, named)) == sorted(signature.parameters.keys() - {"self"})
    if not inspect.isclass(item):
        assert bool(section(doc, "Returns")) == (signature.return_annotation not in (None, "None"))
