"""Reads and writes configs as YAML, and says what is wrong with one."""

import copy
import difflib
import os
import re
import reprlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import dpath
import yaml
from pydantic import ValidationError

from .._training.judge import METRIC_NAMES, METRIC_PATTERN
from ._config import Config, Section
from ._upgrade import upgrade

MAX_BYTES = 1 << 16
_PATH_KEYS = ("root", "edges", "features", "split")
_EDGE_FILE_HINT = "an edge file goes after --edges"
_SYNTAX_ADVICE = {
    r"'\t'": "use spaces, not tabs",
    "expected ':'": "write `key: value`, with a space after the colon",
    "cannot start any token": "put the value in quotes",
    "expected the node content": "put the value in quotes",
    "escape": "put a path with backslashes in single quotes",
}
_S = TypeVar("_S", bound=Section)


class _Loader(yaml.BaseLoader):
    """Leaves scalars as text for the schema to convert. YAML would read 010 as 8, 1e-3 as text."""

    def construct_scalar(self, node: Any) -> Any:
        is_null = not node.style and re.fullmatch("|~|null", node.value, re.IGNORECASE)
        return None if is_null else super().construct_scalar(node)

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        mapping, seen = super().construct_mapping(node, deep), set()
        for key, value in node.value:
            if key.value == "comment" and value.value == "" and not value.style:
                raise yaml.MarkedYAMLError(
                    None, None, "put # in quotes, or write null", key.start_mark
                )
            if key.value in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value} is set twice", key.start_mark)
            seen.add(key.value)
        return mapping


def load_config(
    path: str | os.PathLike[str] | None = None, overrides: Mapping[str, Any] | None = None
) -> Config:
    """Reads and checks the settings of a training job.

    Args:
        path: a YAML file, whose paths are relative to it; the name of a shipped config, such as
            "cora_ncn"; or None for the defaults.
        overrides: values by dotted key, such as `{"data.edges": "a.csv", "encoder.lr": 1e-3}`.

    Returns:
        A frozen pydantic model with every key as an attribute. Its paths are absolute.

    >>> load_config(overrides={"data.edges": "a.csv", "encoder.lr": "1e-3"}).encoder.lr
    0.001
    """
    settings: dict[str, Any] = {"data": {}}
    if path is not None:
        settings |= read_settings(_located(Path(path)))
        _anchor_paths(settings, Path(path).parent)
    for key, value in (overrides or {}).items():
        try:
            dpath.new(settings, key, copy.deepcopy(value), separator=".")
        except (dpath.exceptions.PathNotFound, TypeError):
            raise ValueError(f"cannot set {key}: a key before its last holds no keys") from None
    _anchor_paths(settings, Path())
    # Files that named a data set came before versions were stated, and must train as they did.
    if path is not None and dpath.get(settings, "data/dataset", default=None):
        settings.setdefault("version", 2)
    return validate(Config, upgrade(settings), "" if path is None else f"{path}: ")


def _located(path: Path) -> Path:
    """A bare name that is no file means a shipped config."""
    if path.is_file() or path.suffix or len(path.parts) > 1:
        return path
    # A wheel holds them within the package, and a checkout at its top.
    folders = Path(__file__).parent / "configs", Path(__file__).parents[2] / "configs"
    shipped = {x.stem: x for x in next(filter(Path.is_dir, folders)).glob("*.yaml")}
    if path.name not in shipped:
        raise ValueError(f"{path} is no file, nor one of the configs {', '.join(sorted(shipped))}")
    return shipped[path.name]


def dump_config(config: Config) -> str:
    return yaml.safe_dump(config.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def validate(schema: type[_S], settings: Any, prefix: str = "") -> _S:
    try:
        return schema.model_validate(settings)
    except ValidationError as error:
        problems = [_describe(schema, problem) for problem in error.errors()[:5]]
        raise ValueError(prefix + "; ".join(problems)) from None


def read_settings(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(
            f"{path}: a config may be at most {MAX_BYTES >> 10} KiB; {_EDGE_FILE_HINT}"
        )
    try:
        settings = yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        raise ValueError(f"{path}, {_describe_syntax(error)}") from None
    except yaml.reader.ReaderError as error:
        raise ValueError(f"{path}: expected UTF-8 text, but {error.reason}") from None
    except RecursionError:
        raise ValueError(f"{path}: the settings are nested too deeply") from None
    if settings is not None and not isinstance(settings, dict):
        raise ValueError(f"{path}: expected lines of `key: value`; {_EDGE_FILE_HINT}")
    return _without_empty_sections(settings or {}, Config)


def _without_empty_sections(settings: dict[str, Any], schema: type[Section]) -> dict[str, Any]:
    """A section whose keys are all commented out reads as null, and means the defaults."""
    settings = dict(settings)
    for name, section in _sections(schema).items():
        if settings.get(name) is None:
            settings.pop(name, None)
        elif isinstance(settings[name], dict):
            settings[name] = _without_empty_sections(settings[name], section)
    return settings


def _anchor_paths(settings: dict[str, Any], folder: Path) -> None:
    if isinstance(data := settings.get("data"), dict):
        for key in _PATH_KEYS:
            if isinstance(data.get(key), str | Path):
                data[key] = (folder / os.path.expanduser(data[key])).absolute()


def _sections(schema: type[Section]) -> dict[str, type[Section]]:
    kinds = {name: field.annotation for name, field in schema.model_fields.items()}
    return {
        k: kind for k, kind in kinds.items() if isinstance(kind, type) and Section in kind.mro()
    }


def _keys(schema: type[Section]) -> list[str]:
    nested = [f"{name}.{key}" for name, part in _sections(schema).items() for key in _keys(part)]
    return [*schema.model_fields, *nested]


def _describe_syntax(error: yaml.MarkedYAMLError) -> str:
    # The scanner notices a key without its colon, or an open quote, only further down.
    scanning = isinstance(error, yaml.scanner.ScannerError)
    mark = (error.context_mark if scanning else None) or error.problem_mark
    advice = [text for sign, text in _SYNTAX_ADVICE.items() if sign in str(error.problem)]
    return "; ".join([f"line {mark.line + 1 if mark else 1}: {error.problem}", *advice[:1]])


def _describe(schema: type[Section], problem: Any) -> str:
    key, found = ".".join(map(str, problem["loc"])), reprlib.repr(problem["input"])
    if problem["type"] == "extra_forbidden":
        known, name = _keys(schema), key.lower().rpartition(".")[2]
        if key in known:
            return f"unknown key {key} (write each part on its own line, indented below the last)"
        misplaced = [other for other in known if other.rpartition(".")[2] == name]
        close = difflib.get_close_matches(
            key.lower(), misplaced or known, 1, 0 if misplaced else 0.6
        )
        return f"unknown key {key}" + (f" (did you mean {close[0]}?)" if close else "")
    if problem["type"] == "value_error":
        return f"{key or 'data'}: {problem['ctx']['error']}"
    if problem["type"] == "model_type":
        return f"{key} must hold indented lines of `key: value`, got {found}"
    if problem["type"] == "string_pattern_mismatch":
        is_metric = problem["ctx"]["pattern"] == METRIC_PATTERN
        wanted = METRIC_NAMES if is_metric else "an import path, such as my_models:Encoder"
        return f"{key} should be {wanted}, got {found}"
    return f"{key} {problem['msg'].removeprefix('Input ')}, got {found}"
