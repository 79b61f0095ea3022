"""The flags of predict and evaluate, and which go together. Nothing here waits for torch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

AUTO = "auto"


@dataclass(frozen=True)
class Request:
    """`reading` holds the edge reader's flags that were passed."""

    edges: Path | None
    model: Path | None
    allow_import: bool
    seed: int | None
    features: Path | None
    feature_option: list[str] | None
    device: str
    reading: dict[str, Any]

    def refuse(self, reason: str, *names: str) -> None:
        """Raises if one of these flags was passed."""
        for name in names:
            if (value := getattr(self, name)) is not None and value is not False and value != []:
                raise ValueError(f"--{name.replace('_', '-')} {reason}")


@dataclass(frozen=True)
class PredictRequest(Request):
    method: str | None
    top_k: int | None
    top: int | None
    pairs: Path | None
    pairs_option: list[str] | None
    node: list[str] | None
    repeats: bool
    output: Path | None
    save: Path | None
    max_neighbors: int | None
    candidates: int | None

    def __post_init__(self) -> None:
        if self.model is not None and self.method is not None:
            raise ValueError("pass either --method or --model, not both")
        if self.pairs is None:
            self.refuse("applies only with --pairs", "pairs_option")
        else:
            listing = "top", "top_k", "node", "repeats", "candidates"
            self.refuse("does not go with --pairs, which scores every pair given", *listing)
        if self.top is not None:
            self.refuse("is for each node and --top for the whole graph; pass one", "top_k")
        if self.model is None:
            self.refuse("applies only to a model from train; pass --model too", "candidates")
        if self.method != AUTO:
            self.refuse("applies only to --method auto", "seed")
        if self.method != AUTO and self.model is None:
            self.refuse("applies only to a model or to --method auto", "features")


@dataclass(frozen=True)
class EvaluateRequest(Request):
    method: list[str] | None
    hard: int
    by_time: bool
    plot: Path | None

    def __post_init__(self) -> None:
        if not self.has_auto and self.model is None:
            self.refuse("applies only to a model or to --method auto", "features")
        if self.plot is not None and self.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise ValueError(f"--plot must end in .png, .svg or .pdf, got {self.plot}")

    @property
    def has_auto(self) -> bool:
        return AUTO in (self.method or ())
