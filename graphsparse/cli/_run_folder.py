"""The files of a training job. Each is versioned, and is replaced whole or not at all."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._storage.atomic import atomic_write
from .._storage.versioned import Format
from ._config import Config
from ._config_file import dump_config, load_config

CONFIG, BEST, LAST, RESULTS, CURVES = FILES = (
    "config.yaml",
    "best.pt",
    "last.pt",
    "results.json",
    "curves.png",
)
_FORMATS = {
    BEST: Format("graphsparse.model", 1, "a graphsparse checkpoint"),
    LAST: Format("graphsparse.progress", 1, "a graphsparse checkpoint"),
    RESULTS: Format("graphsparse.results", 1, "the results of a training job"),
}
#: Data may move between an interruption and its resumption; its fingerprint vouches for it.
_MOVABLE = {"data.root", "data.edges", "data.features"}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def check(self, config: Config, resume: bool, overwrite: bool) -> None:
        """Refuses a job that would spoil what is here. Changes nothing."""
        if resume and overwrite:
            raise ValueError("pass either --resume or --overwrite, not both")
        held = set(self.path.iterdir()) - set(self._drafts()) if self.path.exists() else set()
        if overwrite or not held:
            return
        if not resume:
            raise ValueError(
                f"{self.path} is not empty; pass --resume to continue its job, --overwrite to "
                "replace it, or another --output"
            )
        finished_and_pruned = self.path / RESULTS in held and self.path / LAST not in held
        if self.path / CONFIG not in held or finished_and_pruned:
            missing = LAST if finished_and_pruned else CONFIG
            raise ValueError(f"{self.path} has no {missing}, so there is nothing to resume")
        before = dict(_settings(load_config(self.path / CONFIG, {}).model_dump()))
        for key, value in _settings(config.model_dump()):
            if key not in _MOVABLE and value != before[key]:
                raise ValueError(
                    f"cannot resume {self.path}: it was started with {key}={before[key]}, "
                    f"not {value}"
                )

    def open(self, config: Config, fingerprint: str, resume: bool) -> dict[str, Any] | None:
        """Readies a checked folder, and returns the progress to continue from, if any."""
        self.path.mkdir(parents=True, exist_ok=True)
        for draft in self._drafts():
            draft.unlink()
        if resume and (self.path / LAST).exists():
            progress = self.load(LAST)
            if progress["fingerprint"] != fingerprint:
                raise ValueError(f"cannot resume {self.path}: the data has changed since it began")
            return progress
        for name in (RESULTS, CURVES, LAST, BEST):
            (self.path / name).unlink(missing_ok=True)
        self.write(CONFIG, dump_config(config).encode())
        return None

    def write(self, name: str, content: bytes) -> None:
        with atomic_write(self.path / name) as file:
            file.write(content)

    def save_results(self, results: dict[str, Any]) -> None:
        text = json.dumps(_FORMATS[RESULTS].stamped(results), indent=2)
        self.write(RESULTS, text.encode() + b"\n")

    def save(self, name: str, checkpoint: dict[str, Any]) -> None:
        _FORMATS[name].save(self.path / name, checkpoint)

    def load(self, name: str) -> dict[str, Any]:
        path = self.path / name
        if not path.is_file():
            raise ValueError(f"{self.path} is not a folder that holds the {name} of a training job")
        return _FORMATS[name].load(path)

    def _drafts(self) -> list[Path]:
        """What a killed job was in the middle of writing."""
        return [draft for name in FILES for draft in self.path.glob(f".{name}.*.tmp")]


def _settings(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, dict):
            yield from _settings(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
