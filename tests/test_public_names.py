"""Pins what is promised for ever. Add to public_names.txt; never take from it."""

import inspect
from pathlib import Path

import typer

import graphsparse as gs
from graphsparse.cli._commands import app
from graphsparse.runs._config import Config, Section


def functions_and_classes(module):
    for name in sorted(module.__all__):
        item = getattr(module, name)
        if inspect.ismodule(item):
            yield from functions_and_classes(item)
            continue
        yield f"{module.__name__}.{name}{parameters(item)}"
        for key in own_members(item) if inspect.isclass(item) else ():
            if key[0] != "_" and inspect.isroutine(member := getattr(item, key, None)):
                yield f"{module.__name__}.{name}.{key}{parameters(member)}"


def own_members(cls):
    """Names the members that a class has from graphsparse, and not from torch or PyG."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("graphsparse")]
    return sorted({key for base in ours for key in vars(base)})


def parameters(function):
    own = inspect.signature(function).parameters.values()
    return inspect.Signature([p.replace(annotation=p.empty) for p in own])


def commands():
    for name, command in sorted(typer.main.get_command(app).commands.items()):
        flags = [flag for p in command.params for flag in (*p.opts, *p.secondary_opts)]
        yield f"graphsparse {name}: {' '.join(sorted(flags))}".rstrip()


def config_keys(section, path="config"):
    yield f"{path}: {' '.join(sorted(section.model_fields))}"
    for key, field in section.model_fields.items():
        if inspect.isclass(field.annotation) and issubclass(field.annotation, Section):
            yield from config_keys(field.annotation, f"{path}.{key}")


def interface():
    return [*functions_and_classes(gs), *commands(), *config_keys(Config)]


def test_the_interface_is_the_pinned_one():
    assert interface() == Path(__file__).with_name("public_names.txt").read_text().splitlines()
