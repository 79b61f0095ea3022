"""What a training job can be told, with the defaults that suit a user's own graph."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from .._training.judge import METRIC_PATTERN


def _whole_number(value: Any) -> Any:
    """Admits 1e3. Refuses 1.000, which is a thousand to some people and would be read as one."""
    if isinstance(value, str) and re.fullmatch(r"\d+\.000", value):
        raise ValueError(f"{value} is ambiguous; write it without the point")
    is_power = isinstance(value, str) and re.fullmatch(r"\d+(\.\d+)?[eE]\+?\d", value)
    return float(value) if is_power else value


def _typed(value: Any) -> Any:
    """Options have no schema, so text that spells a number or a truth value is taken for one."""
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_typed, value))
    if isinstance(value, str) and re.fullmatch(r"(?i)true|false|-?\d+(\.\d+)?(e[-+]?\d+)?", value):
        with suppress(ValueError):  # as 007 does
            return json.loads(value.lower())
    return value


def _as_list(value: Any) -> Any:
    """Admits 10,5 from the command line."""
    return value.strip("[]").split(",") if isinstance(value, str) else value


VERSION = 3
_IMPORT_PATTERN = r"^\w+(\.\w+)*[.:]\w+(\.\w+)*$"
_AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)
_Probability = Annotated[float, Field(ge=0, lt=1)]
_Share = Annotated[float, Field(gt=0, lt=1)]
_Count = Annotated[int, Field(ge=1, lt=2**31), BeforeValidator(_whole_number)]
_Rate = Annotated[float, Field(ge=0, le=1000)]
_Amount = Annotated[int, Field(ge=0, le=1000)]
_Metric = Annotated[str, Field(pattern=METRIC_PATTERN), _AnyCase]
_Options = Annotated[dict[str, Any], BeforeValidator(_typed)]
_ImportPath = Annotated[str, Field(pattern=_IMPORT_PATTERN)]
_Dataset = Literal[
    "cora", "citeseer", "pubmed", "ogbl-ddi", "ogbl-collab", "ogbl-ppa", "ogbl-citation2"
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TableOptions(Section):
    """What both readers take."""

    format: Annotated[str, _AnyCase] | None = None
    part: str | None = None
    separator: str | None = None
    header: bool | None = None
    encoding: str = "utf-8"
    comment: str | None = None
    skip: Annotated[int, Field(ge=0)] = 0
    decimal: str | None = None


class FeatureFileOptions(TableOptions):
    """The options of `read_features`."""

    node: str | None = None


class EdgeOptions(TableOptions):
    """The options of `read_edges`."""

    source: str | None = None
    target: str | None = None
    weight: str | None = None
    time: str | None = None
    keep: str | None = None
    directed: bool | None = None
    bipartite: bool | None = None
    dayfirst: bool | None = None


#: The settings that `EdgeList.split` takes.
HELD_OUT = "valid", "test", "by_time", "split_ties"


class DataConfig(EdgeOptions):
    dataset: Annotated[_Dataset, _AnyCase] | None = None
    root: Path = Field(default_factory=Path("data").absolute)
    edges: Path | None = None
    features: Path | None = None
    feature_options: FeatureFileOptions = FeatureFileOptions()
    split: Path | None = None
    valid: _Share = 0.1
    test: _Share = 0.2
    by_time: bool | None = None
    split_ties: bool = False
    repeats: bool = False
    valid_at_test: bool = False

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.dataset is None) == (self.edges is None):
            found = "neither" if self.edges is None else "both"
            raise ValueError(f"needs either dataset or edges (--edges FILE), got {found}")
        if self.valid + self.test >= 1:
            raise ValueError(f"valid={self.valid} and test={self.test} leave no edges to train on")
        if self.features is None and self.feature_options != FeatureFileOptions():
            raise ValueError("has feature_options (--feature-option) but no features (--features)")
        settings = self.model_dump(exclude_defaults=True, exclude={"repeats"})
        given = {key for key, value in settings.items() if value is not False}
        if self.split is not None and (idle := given & {*HELD_OUT}):
            raise ValueError(f"{min(idle)} does not apply to the fixed split {self.split}")
        applicable = {"dataset", "root", "split"} | (set() if self.is_ogb else {"valid", "test"})
        if self.dataset is not None and (idle := given - applicable):
            raise ValueError(f"{min(idle)} does not apply to the dataset {self.dataset}")
        return self

    @property
    def is_ogb(self) -> bool:
        return (self.dataset or "").startswith("ogbl-")

    @property
    def name(self) -> str:
        return str(self.dataset) if self.edges is None else self.edges.name

    @property
    def held_out(self) -> dict[str, Any]:
        return self.model_dump(include={*HELD_OUT})

    def edge_options(self) -> dict[str, Any]:
        """For `read_edges`. A column that the job does not use cannot spoil it, unless named."""
        options = self.model_dump(include=set(EdgeOptions.model_fields))
        time = self.time or ("none" if self.by_time is False or self.split else None)
        return options | {"weight": self.weight or "none", "time": time}


class Importable(Section):
    """`module` names the user's own, which is called with `options`."""

    module: _ImportPath | None = None
    options: _Options = {}

    @model_validator(mode="after")
    def _options_have_a_module(self) -> Self:
        if self.options and self.module is None:
            raise ValueError("has options but no module to pass them to")
        return self


class EncoderConfig(Importable):
    spectral: bool = False
    degrees: bool | None = None
    embedding: bool = False
    propagation: Annotated[Literal["gcn", "sum"], _AnyCase] = "gcn"
    flow: Literal["source_to_target", "target_to_source"] = "source_to_target"
    feature_dropout: _Probability = 0.3
    dropout: _Probability = 0.1
    last_dropout: _Probability = 0.0
    lr: _Rate = 0.003


class CompletionConfig(Section):
    scale: float = 5.0
    offset: float = 3.0
    pt: Annotated[float, Field(gt=0)] = 0.5
    alpha: float = 1.0
    max_residual: _Count | None = 16
    chunk_size: _Count = 4096


class TwoHopConfig(Section):
    steps: Annotated[int, Field(ge=2, le=5)] = 3
    overlap: bool = True
    smoothing: Annotated[int, Field(ge=0, le=64)] = 0


class PredictorConfig(Importable):
    kind: Annotated[Literal["two_hop", "ncn", "ncnc", "product"], _AnyCase] = "two_hop"
    dropout: _Probability = 0.05
    edge_dropout: _Probability = 0.0
    deep_head: bool = False
    linear_tail: bool = False
    lr: _Rate = 0.01
    completion: CompletionConfig = CompletionConfig()
    two_hop: TwoHopConfig = TwoHopConfig()

    @property
    def name(self) -> str:
        return self.kind if self.module is None else re.split("[.:]", self.module)[-1]


class NegativesConfig(Importable):
    uniform: Annotated[_Amount, Field(ge=1)] = 1
    hard: _Amount = 3
    missing: _Probability = 0.0


class Config(Section):
    version: Annotated[int, Field(ge=1, le=VERSION)] = VERSION
    data: DataConfig
    hidden_channels: Annotated[_Count, Field(le=2**14)] = 64
    encoder: EncoderConfig = EncoderConfig()
    predictor: PredictorConfig = PredictorConfig()
    negatives: NegativesConfig = NegativesConfig()
    candidates: Literal["auto", "scorer"] = "auto"
    loss: Annotated[Literal["bce", "bpr", "softmax"], _AnyCase] = "bce"
    epochs: _Count = 30
    patience: _Count | None = None
    batch_size: _Count | None = None
    neighbors: (
        Annotated[
            list[Annotated[int, Field(ge=-1, lt=2**31)]],
            Field(min_length=1),
            BeforeValidator(_as_list),
        ]
        | None
    ) = None
    lr_decay: bool = True
    bfloat16: bool = False
    metric: _Metric | None = None
    select: _Metric | None = None
    runs: _Count = 1
    seed: Annotated[int, Field(ge=0, lt=2**62)] = 0

    @property
    def imports(self) -> list[str]:
        """The code that the model is made of."""
        return [part.module for part in (self.encoder, self.predictor) if part.module is not None]
