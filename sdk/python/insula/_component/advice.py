"""Where Python's usual ways do not work in the sandbox, makes them work, or has their errors name the way that does."""

import contextlib
import errno
import functools
import locale
import os
import socket
from collections.abc import Callable
from typing import Any, NoReturn

from .. import _logs, folders

_NETWORK = "a plugin connects through insula.http, insula.websocket or insula.tcp, as in `await insula.http.get(url)`"
_PROGRAMS = "a plugin runs programs through insula.process, with a `ProcessGrant`"
_THREADS = "a plugin has one thread; use asyncio's tasks, or `insula.spawn`"
_ZONES = (
    "the sandbox has no data on time zones; `insula.clock.to_local` uses the bot's zone, and for another, add `tzdata`"
    " to `dependencies` and make the `ZoneInfo` at a module's top level"
)
_FILES = (
    "a running plugin has only its folders: `private_folder=True` gives it one, in which relative paths start, and a"
    " `FolderGrant` others. Read the project's own files at a module's top level, or keep values in insula.state"
)
_COMPILED = "the sandbox's Python lacks that part of the standard library, and loads only packages of pure Python"

# By the kind of error and some words in its message.
_ADVICE: list[tuple[type[BaseException], tuple[str, ...], str]] = [
    (ImportError, ("ssl",), _NETWORK),
    (ImportError, ("multiprocessing",), _THREADS),
    (ImportError, ("'ctypes'", "'_ctypes'", "'_bz2'", "'_lzma'", "'_zstd'", "'_hashlib'"), _COMPILED),
    (AttributeError, ("'HTTPSConnection'", "'HTTPSHandler'", "_SSL'"), _NETWORK),
    (AttributeError, ("'os' has no attribute 'system'", "'os' has no attribute 'fork'"), _PROGRAMS),
    (AttributeError, ("'time' has no attribute 'tzset'",), _ZONES),
    (AttributeError, ("'signal' has no attribute",), "a plugin has no signals; use `asyncio.timeout`"),
    (AttributeError, ("'pbkdf2_hmac'", "'scrypt'"), _COMPILED),
    (OSError, ("unknown url type: https",), _NETWORK),
    (OSError, ("does not support processes",), _PROGRAMS),
    (RuntimeError, ("can't start new thread",), _THREADS),
    (RuntimeError, ("cannot be called from a running event loop",), "make the function `async`, and use `await`"),
    (RuntimeError, ("home directory",), _FILES),
    (FileNotFoundError, ("No usable temporary directory",), _FILES),
    (KeyError, ("No time zone found",), _ZONES),
    (EOFError, ("EOF when reading a line",), "a plugin has no terminal; `insula.ask.wait` asks the operator"),
]

_roots: list[str] = []


def _raised_in(error: BaseException) -> str:
    """The name of the innermost module."""
    frames = error.__traceback__
    while frames and frames.tb_next:
        frames = frames.tb_next
    return str(frames.tb_frame.f_globals.get("__name__")) if frames else ""


def _is_beyond_folders(error: BaseException) -> bool:
    if not isinstance(error, OSError) or not isinstance(error.filename, str | bytes | os.PathLike):
        return False
    path = os.path.abspath(os.fsdecode(error.filename))
    is_inside = any(path == root or path.startswith(f"{root}/") for root in _roots)
    return not is_inside and error.errno in (errno.ENOENT, errno.EPERM, errno.EACCES)


def advice_on(error: BaseException) -> str | None:
    if _is_beyond_folders(error):
        return _FILES
    if isinstance(error, FileNotFoundError) and isinstance(error.filename, str) and not os.path.isabs(error.filename):
        return "relative paths start in the private folder; read the project's own files at a module's top level"
    if isinstance(error, KeyError) and _raised_in(error) == "os":
        return "a plugin has no environment variables; give it settings or secrets"
    if type(error).__name__ == "OperationalError" and "unable to open database file" in str(error):
        return _FILES
    found = (text for kind, words, text in _ADVICE if isinstance(error, kind) and any(w in str(error) for w in words))
    return next(found, None)


def _no_names(*arguments: object, **options: object) -> NoReturn:
    raise socket.gaierror(socket.EAI_FAIL, _NETWORK)


def _only_plain(setlocale: Callable[..., str]) -> Callable[..., str]:
    """The C library accepts any locale's name, and then goes on as before."""

    def checked(category: int, name: Any = None) -> str:
        if name is not None and str(name).partition(".")[0] not in ("", "C", "POSIX"):
            raise locale.Error(f"unsupported locale setting {name!r}: a plugin has no data on locales")
        return setlocale(category, name)

    return checked


def install() -> None:
    """These libraries' errors are usually caught and quoted, so the advice is in the errors themselves."""
    socket.getaddrinfo = socket.gethostbyname = _no_names
    vars(locale)["_setlocale"] = _only_plain(vars(locale)["_setlocale"])
    _logs.advice_on = advice_on


@functools.cache
def enter_folders() -> None:
    """Acts at an instance's first call, since there are no folders when the plugin is built."""
    for folder in folders.all():
        _roots.append(folder.path)
        if folder.name == "private":
            with contextlib.suppress(OSError):
                os.chdir(folder.path)
