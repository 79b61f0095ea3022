"""A trained model as tensors and plain values. Our own modules are rebuilt from those."""

import inspect
from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from .. import nn as our_modules
from .._storage.versioned import Format
from ..nn import (
    DegreeEncoder,
    DistMultPredictor,
    NCNEncoder,
    NCNPredictor,
    SpectralEncoder,
    TwoHopPredictor,
)
from ..nn._layers import Dropout
from .model import LinkModel
from .seeds import RandomStream

#: `Trainer.save` and a run folder's best model each add entries to those of `describe_model`.
MODEL_FORMAT = Format("graphsparse.model", 2, "a graphsparse checkpoint")


def describe_model(model: LinkModel) -> dict[str, Any]:
    return {
        "encoders": {name: _describe(encoder) for name, encoder in model.encoders.items()},
        "predictor": _describe(model.predictor),
        "num_features": model.num_features,
        "own_nodes": model.own_nodes,
        "transposes": model.transposes,
        "model": {name: tensor.cpu() for name, tensor in model.state_dict().items()},
    }


def restore_model(
    saved: Mapping[str, Any], encoder: nn.Module | None, predictor: nn.Module | None
) -> LinkModel:
    """A module that is passed in takes the place of the predictor, or of the first encoder."""
    passed = (p for own in (encoder, predictor) if own is not None for p in own.parameters())
    device = next(passed, torch.empty(0)).device
    with RandomStream(torch.device("cpu")).active():  # new modules draw their weights
        encoders = {
            name: _build("encoder", description, None if position else encoder)
            for position, (name, description) in enumerate(saved["encoders"].items())
        }
        head = _build("predictor", saved["predictor"], predictor)
    model = LinkModel(
        encoders, head, saved["num_features"], saved["own_nodes"], saved["transposes"]
    )
    model.to(device, saved["model"]["feature_scale"].dtype)
    try:
        model.load_state_dict(saved["model"])
    except RuntimeError as error:
        raise ValueError(
            f"the saved weights do not fit; pass modules that are built as the saved ones were. "
            f"{error}"
        ) from None
    return model


def _build(part: str, description: Mapping[str, Any], passed: nn.Module | None) -> nn.Module:
    if passed is not None:
        return passed
    if description["arguments"] is None or description["class"] not in our_modules.__all__:
        raise ValueError(
            f"the {part} is a {description['class']} of your own, so build one and pass it as "
            f"{part}="
        )
    return getattr(our_modules, description["class"])(**description["arguments"])


def _describe(module: nn.Module) -> dict[str, Any]:
    name = type(module).__name__
    is_ours = getattr(our_modules, name, None) is type(module)
    return {"class": name, "arguments": _arguments(module) if is_ours else None}


def _arguments(module: Any) -> dict[str, Any]:
    """Those that would build one of our modules as it is now."""
    found = dict(vars(module))
    if isinstance(module, DegreeEncoder):
        found |= {"hidden_channels": module.out.in_features, "dropout": _dropout(module)}
    elif isinstance(module, NCNEncoder | SpectralEncoder):
        table = module.weight if isinstance(module, NCNEncoder) else module.axes
        inputs, found["hidden_channels"] = table.shape
        embeds = is_embedding(module)
        found["in_channels"], found["num_nodes"] = (None, inputs) if embeds else (inputs, None)
        found |= {name: _dropout(part) for name, part in module.named_children()}
        found["propagation"] = "sum" if getattr(module, "factor", None) is None else "gcn"
    elif not isinstance(module, DistMultPredictor):
        found |= {"dropout": _dropout(module), "deep_head": len(module.out) > 2}
    if isinstance(module, NCNPredictor):
        found["linear_tail"] = len(module.pair) > 1
    if isinstance(module, TwoHopPredictor):
        found |= {"steps": module._steps, "smoothing": module._compared[-1]}
        found["overlap"] = module.overlap is not None
    values = {name: found[name] for name in inspect.signature(type(module)).parameters}
    return {name: x.item() if hasattr(x, "item") else x for name, x in values.items()}


def _dropout(module: nn.Module) -> float:
    return next(part.p for part in module.modules() if isinstance(part, Dropout))


def is_embedding(encoder: nn.Module) -> bool:
    """Whether it is one of ours that holds a row for each node."""
    if isinstance(encoder, SpectralEncoder):
        return encoder.num_nodes is not None
    return isinstance(encoder, NCNEncoder) and encoder.bias is None
