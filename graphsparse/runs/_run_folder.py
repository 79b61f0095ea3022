"""The files of a training job. Each is versioned, and is replaced whole or not at all."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from .._storage.atomic import atomic_write
from .._storage.versioned import Format
from .._training.model_file import MODEL_FORMAT
from ._config import Config
from ._config_file import dump_config, load_config, read_settings, validate
from ._upgrade import upgrade, upgrade_model, upgrade_progress

CONFIG, BEST, LAST, RESULTS, CURVES = FILES = (
    "config.yaml",
    "best.pt",
    "last.pt",
    "results.json",
    "curves.png",
)
_FORMATS = {
    BEST: MODEL_FORMAT,
    LAST: Format("graphsparse.progress", 2, "a graphsparse checkpoint"),
    RESULTS: Format("graphsparse.results", 1, "the results of a training job"),
}
#: The job that holds a lock on this file owns the folder. The system frees a dead job's lock.
_LOCK = ".lock"
#: Data may move between an interruption and its resumption; its fingerprint vouches for it.
_MOVABLE = {"data.root", "data.edges", "data.features", "data.split"}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def check(self, config: Config, resume: bool, overwrite: bool) -> Config:
        """Refuses a job that would spoil what is here, and changes nothing.

        It gives the config to run: a resumed job keeps the defaults of the version that began it.
        """
        if resume and overwrite:
            raise ValueError("a job can resume or overwrite, but not both")
        held = set(self.path.iterdir()) if self.path.exists() else set()
        held -= {self.path / _LOCK, *self._drafts()}
        if overwrite or not held:
            return config
        if not resume:
            raise ValueError(
                f"{self.path} is not empty; continue its job with resume (--resume), replace it "
                "with overwrite (--overwrite), or choose another folder"
            )
        finished_and_pruned = self.path / RESULTS in held and self.path / LAST not in held
        if self.path / CONFIG not in held or finished_and_pruned:
            missing = LAST if finished_and_pruned else CONFIG
            raise ValueError(f"{self.path} has no {missing}, so there is nothing to resume")
        if self.path / LAST in held and self.path / BEST not in held:
            raise ValueError(
                f"cannot resume {self.path}: its {BEST} is gone; put it back, or overwrite the job"
            )
        version = {"version": read_settings(self.path / CONFIG).get("version", config.version)}
        config = validate(Config, upgrade(config.model_dump(exclude_unset=True) | version))
        before = dict(_settings(load_config(self.path / CONFIG).model_dump()))
        for key, value in _settings(config.model_dump()):
            if key not in _MOVABLE and value != before[key]:
                raise ValueError(
                    f"cannot resume {self.path}: it was started with {key}={before[key]}, "
                    f"not {value}"
                )
        return config

    @contextmanager
    def claim(
        self, config: Config, fingerprint: str, resume: bool, overwrite: bool
    ) -> Iterator[dict[str, Any] | None]:
        """Readies the folder and keeps other jobs out. Gives the progress to go on from, if any."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / _LOCK)
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            raise ValueError(
                f"another job is writing to {self.path}; wait for it, or choose another folder"
            ) from None
        try:
            self.check(config, resume, overwrite)  # another job may have come and gone by now
            yield self._ready(config, fingerprint, resume)
        finally:
            with suppress(OSError):  # not every system deletes an open file
                (self.path / _LOCK).unlink()
            lock.release()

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
        return load_best(path) if name == BEST else upgrade_progress(_FORMATS[LAST].load(path))

    def as_read(self) -> dict[str, Any] | None:
        """The kind of graph and the features that the job here has trained on, if it has."""
        if not (self.path / LAST).is_file():
            return None
        best = self.load(BEST)
        return {"kind": best["kind"], "features": best["features"]}

    def fingerprint(self) -> str | None:
        """That of the data which the job trained on, if the folder still tells."""
        return self.load(LAST)["fingerprint"] if (self.path / LAST).is_file() else None

    def _ready(self, config: Config, fingerprint: str, resume: bool) -> dict[str, Any] | None:
        for draft in self._drafts():
            draft.unlink()
        if resume and (self.path / LAST).exists():
            progress = self.load(LAST)
            if progress["fingerprint"] != fingerprint:
                raise ValueError(f"cannot resume {self.path}: the data has changed since it began")
            self._record_paths(config)
            return progress
        for name in (RESULTS, CURVES, LAST, BEST):
            (self.path / name).unlink(missing_ok=True)
        self.write(CONFIG, dump_config(config).encode())
        return None

    def _record_paths(self, config: Config) -> None:
        """If the data has moved, the next resumption and `predict --model` look where it is now."""
        best = self.load(BEST)
        if config != load_config(self.path / CONFIG):
            self.save(BEST, best | {"config": config.model_dump(mode="json")})
            self.write(CONFIG, dump_config(config).encode())

    def _drafts(self) -> list[Path]:
        """What a killed job was in the middle of writing."""
        return [draft for name in FILES for draft in self.path.glob(f".{name}.*.tmp")]


def load_best(path: Path) -> dict[str, Any]:
    """From a run folder, or from that one file of it."""
    if not path.is_file():
        return RunFolder(path).load(BEST)
    if "config" not in (saved := MODEL_FORMAT.load(path)):
        raise ValueError(f"{path} is not of a run folder; open it with Trainer.load")
    return upgrade_model(saved)


def kind_options(kind: str) -> dict[str, Any]:
    """The options with which `read_edges` gives that kind of graph."""
    return {"directed": kind == "directed", "bipartite": kind == "bipartite"}


def _settings(section: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, dict) and key != "options":
            yield from _settings(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
