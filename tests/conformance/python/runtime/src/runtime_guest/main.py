from . import habits, hooks, language, services
from .declaration import world

__all__ = ["habits", "hooks", "language", "services", "world"]
