"""What predict and evaluate read: a saved predictor or model, and the data as that one wants it."""

from pathlib import Path
from typing import Any

from .._predictors.predictor_file import holds_predictor
from ..runs import Run
from ..runs._config import DataConfig
from ..runs._config_file import validate
from ._auto import SavedPredictor
from ._options import parse_assignments
from ._requests import Request

Saved = SavedPredictor | Run | None


def load_saved(request: Request) -> Saved:
    if (path := request.model) is None:
        return None
    if not path.exists():
        raise ValueError(f"--model {path}: there is no such predictor or run folder")
    # A damaged file is taken for what its name suggests, so that the message fits.
    if path.is_file() and (path.suffix != ".pt" or holds_predictor(path)):
        return SavedPredictor(path)
    return Run(path, request.allow_import)


def data_config(request: Request, saved: Saved, edges: Path, **more: Any) -> DataConfig:
    """Flags override what carries over from `saved`."""
    settings: dict[str, Any] = {"features": request.features, **request.reading}
    if isinstance(saved, Run):
        settings = saved._data_settings(edges, request.features) | request.reading
    elif saved is not None:
        settings |= saved.reading(request.reading, more.get("by_time", False))
    options = settings.get("feature_options", {}) | parse_assignments(request.feature_option or ())
    return validate(DataConfig, {**settings, **more, "edges": edges, "feature_options": options})
