from . import hooks, language, services
from .declaration import world

__all__ = ["hooks", "language", "services", "world"]
