"""Fast, exact sparse operators for link prediction.

The public names are listed in ``__init__.pyi``. Each loads at its first use, so importing the
package does not import torch.
"""

import lazy_loader as _lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
