"""Training jobs from a config, and the run folders that they fill. `graphsparse train` is these."""

from ._config_file import load_config
from ._run import Run
from ._train import Event, train

__all__ = ["Event", "Run", "load_config", "train"]
