"""Calls a user's modules with what their parameters ask for."""

import inspect
from typing import Any

import torch
from torch import Tensor, nn

from .messages import TIMES, Messages

_KEYWORDS = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY


def parameters_of(module: nn.Module) -> dict[str, inspect.Parameter]:
    found = inspect.signature(module.forward).parameters
    return {name: x for name, x in found.items() if x.kind in _KEYWORDS}


def takes_matrix(encoder: nn.Module) -> bool:
    return list(parameters_of(encoder))[1:2] in (["adj_t"], ["adj"])


def attributes_for(encoder: nn.Module, messages: Messages) -> dict[str, str]:
    """Its further parameters that the edges have values for, each with the attribute's name."""
    known = {name for block in messages.blocks.values() for name in block} - {"edge_index"}
    known |= {"edge_type"} if messages.is_hetero else set()
    found = {}
    for name, parameter in list(parameters_of(encoder).items())[2:]:
        own = name.removesuffix("_dict")
        if (own := "edge_time" if own in TIMES else own) in known:
            found[name] = own
        elif parameter.default is parameter.empty:
            raise ValueError(
                f"the encoder asks for {name}, but the edges have {sorted(known) or 'no attribute'}"
            )
    return found


def encode_messages(encoder: nn.Module, x: Any, messages: Messages, dtype: torch.dtype) -> Tensor:
    """With dicts by type for a `HeteroData`, unless the encoder asks for one `edge_type`."""
    asked = attributes_for(encoder, messages)

    def cast(name: str, values: Tensor) -> Tensor:
        is_cast = name == "edge_weight" or (values.is_floating_point() and name != "edge_time")
        return values.to(dtype) if is_cast else values

    if not messages.is_hetero or "edge_type" in asked.values():
        if lacking := [name for name in asked.values() if name not in messages.whole]:
            raise ValueError(f"the encoder asks for {lacking[0]}, which some edge types lack")
        given = {name: cast(own, messages.whole[own]) for name, own in asked.items()}
        return encoder(joined_features(x), messages.whole["edge_index"], **given)

    def by_type(own: str) -> dict[Any, Tensor]:
        return {
            key: cast(own, block[own]) for key, block in messages.blocks.items() if own in block
        }

    h = encoder(
        dict(x), by_type("edge_index"), **{name: by_type(own) for name, own in asked.items()}
    )
    found = [h[key] for key in messages.sizes if isinstance(h, dict) and h.get(key) is not None]
    if not found:
        raise TypeError("on a HeteroData, the encoder must give a dict of vectors by node type")
    # A type that receives no messages may get no vectors from the encoder.
    return torch.cat(
        [
            found[0].new_zeros(size, found[0].size(1)) if h.get(key) is None else h[key]
            for key, size in messages.sizes.items()
        ]
    )


def joined_features(x: Any) -> Any:
    """The features of all types in one tensor. Ids are numbered through, as the nodes are."""
    if not isinstance(x, dict):
        return x
    parts = list(x.values())
    if not any(part.is_floating_point() or part.dim() > 1 for part in parts):
        return torch.arange(sum(map(len, parts)), device=parts[0].device)
    if len({part.shape[1:] for part in parts}) > 1:
        raise ValueError(
            "the encoder takes one x for all nodes, but the node types' features differ in shape; "
            "let it take dicts, as PyG's to_hetero does"
        )
    return torch.cat(parts)
