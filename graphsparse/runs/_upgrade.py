"""Converts the configs and checkpoints of earlier versions, once, as they are loaded."""

from typing import Any

from ._config import VERSION

#: The defaults of version 1, which version 2 kept for data sets.
_NCN = {"lr_decay": False, "predictor": {"kind": "ncn", "lr": 0.003}, "negatives": {"hard": 0}}


def upgrade(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings of today that mean the same. The schema refuses what is malformed."""
    version, data = str(settings.get("version")), settings.get("data")
    if version not in ("1", "2") or not isinstance(data, dict):
        return settings
    settings = settings | {"version": VERSION}
    if version == "1" or not data.get("edges"):
        settings = _with_defaults(settings, _NCN)
    if version == "1":
        settings = {"candidates": "scorer"} | settings
    if data.get("split"):  # which could hold a link in two parts
        data = {"repeats": True} | data
    if data.get("edges"):
        # Labels, times and directions were not read unasked, and messages ran against the edges.
        earlier = {"keep": "all", "by_time": False, "directed": False}
        data = data | {key: data.get(key) or value for key, value in earlier.items()}
        if data["by_time"]:  # a stored run must find its own split again
            data = {"split_ties": True} | data
        settings = _with_defaults(settings, {"encoder": {"flow": "target_to_source"}})
        if not settings.get("select") and (version == "1" or "select" in settings):
            settings["select"] = settings.get("metric") or "auc"
    return settings | {"data": data}


def upgrade_model(saved: dict[str, Any]) -> dict[str, Any]:
    """A model from a config of version 1 does not say its kind, nor always its features' names."""
    if saved["config"].get("version") == 1:
        kind = "directed" if saved["config"]["data"]["directed"] else "undirected"
        saved = saved | {"kind": "bipartite" if saved.get("num_sources") else kind}
    return {"features": [], "num_sources": None} | saved | {"config": upgrade(saved["config"])}


def upgrade_progress(saved: dict[str, Any]) -> dict[str, Any]:
    """Version 1 selected by the metric that it reported, and kept no weights of the best epoch."""
    runs = [{"select_by_epoch": [*run["valid_by_epoch"]]} | run for run in saved["runs"]]
    return {"run_weights": None} | saved | {"runs": runs}


def _with_defaults(settings: Any, defaults: Any) -> Any:
    if not (isinstance(settings, dict) and isinstance(defaults, dict)):
        return settings
    return defaults | {key: _with_defaults(own, defaults.get(key)) for key, own in settings.items()}
