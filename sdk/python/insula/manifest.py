"""What a plugin says about itself, which the host reads before any of its code runs."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, Literal

from ._text import to_json
from ._wire import Codec, codec, misfit
from .errors import DeclarationError
from .process import Level
from .secrets import Secret

API = 1


@dataclass(frozen=True)
class Hmac:
    """The HMAC-SHA256 of a request's body under a secret, in hexadecimal in a header, after a prefix."""

    secret: str
    header: str
    prefix: str = ""


@dataclass(frozen=True, kw_only=True)
class InboundGrant:
    """Requests must have the secret `bearer` as their token, a `signature`, or the secret `services` as GitLab, Slack,
    Stripe or Standard Webhooks present it. With none named, anyone gets through.
    """

    bearer: str | None = None
    signature: Hmac | None = None
    services: str | None = None


@dataclass(frozen=True)
class FolderGrant:
    """The directory that the operator names in a setting."""

    setting: str
    writable: bool = False


def _or_setting(hint: Any) -> Codec:
    fixed = codec(hint)

    def encode(value: Any, where: str) -> Any:
        is_setting = isinstance(value, str) and value.startswith("setting:")
        return value if is_setting else fixed.encode(value, f"{where}, unless it is `setting:NAME`,")

    return fixed._replace(encode=encode)


@dataclass(frozen=True)
class ProcessGrant:
    """Programs by name, absolute path, `setting:NAME` or `*`, and what they may do without asking.

    `level` and `network` can also be `setting:NAME`, which leaves them to the operator.
    """

    programs: Sequence[str]
    _: KW_ONLY
    level: Annotated[Level | str, _or_setting(Level)] = "read-only"
    network: Annotated[bool | str, _or_setting(bool)] = False


def _check_folders(folders: Any, where: str) -> Any:
    if not isinstance(folders, Mapping):
        raise misfit(where, "a dict of FolderGrant", folders)
    return {name: codec(FolderGrant).encode(folder, f"{where}[{name!r}]") for name, folder in folders.items()}


@dataclass(frozen=True, kw_only=True)
class Grants:
    """The access that a plugin asks the operator for.

    Attributes:
        network: Hosts, such as `api.example.com`, `*.example.com`, `setting:NAME` or `public`.
        inbound: Answering requests under `/hooks/BOT/WORLD`.
        folders: Directories, by the name that `folders.path` takes.
        process: Running programs.
        operator: Pushing internal events, which the bot takes as instructions.
        history: Reading other mounts' events.
        observe: Seeing the model's output and the bot's steps.
        prompt: Adding prompt text from a hook.
        cognition: Having the Persona think.
    """

    network: Sequence[str] = ()
    inbound: InboundGrant | None = None
    folders: Annotated[Mapping[str, FolderGrant], Codec(_check_folders, dict)] | None = None
    process: ProcessGrant | None = None
    operator: bool = False
    history: bool = False
    observe: bool = False
    prompt: bool = False
    cognition: bool = False


@dataclass(kw_only=True)
class Manifest:
    kind: Literal["world", "persona"]
    id: str
    description: str
    grants: Grants
    secrets: Sequence[Secret]
    settings: Annotated[dict[str, Any], Codec(lambda schema, where: schema, dict)] | None
    private_folder: bool
    protected: Sequence[str] = ()
    guests: Literal["own"] | None = None
    sleeps: bool | None = None

    def __post_init__(self) -> None:
        try:
            codec(Manifest).encode(self, "")
        except TypeError as why:
            raise DeclarationError(str(why).removeprefix(".")) from None
        if self.kind == "persona" and (self.guests or self.sleeps):
            raise DeclarationError("`guests` and `sleeps` are for Worlds")
        names = [secret.name for secret in self.secrets]
        for name in [self.id, *names, *(self.grants.folders or {})]:
            if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", name):
                rule = "up to 32 lower-case letters, digits, `_` and `-`, starting with a letter"
                raise DeclarationError(f"{name!r} cannot be an id: use {rule}")
        if repeated := [name for name in names if names.count(name) > 1]:
            raise DeclarationError(f"the secret `{repeated[0]}` is declared twice")
        if inbound := self.grants.inbound:
            for credential in (inbound.bearer, inbound.services, inbound.signature and inbound.signature.secret):
                if credential and credential not in names:
                    raise DeclarationError(f"`inbound` names the secret `{credential}`. List it in `secrets`")
        for setting in self._settings_named():
            if setting not in (self.settings or {}).get("properties", {}):
                raise DeclarationError(f"a grant names the setting `{setting}`. Declare it in `settings`")

    def _settings_named(self) -> list[str]:
        grants = self.grants
        receivers = [name for secret in self.secrets for placement in secret.place for name in placement.to]
        names = [*grants.network, *receivers]
        if process := grants.process:
            names += [*process.programs, process.level, str(process.network)]
        named = [name.removeprefix("setting:") for name in names if name.startswith("setting:")]
        return named + [folder.setting for folder in (grants.folders or {}).values()]

    def to_dict(self, version: str) -> dict[str, Any]:
        """As the host takes it."""
        table: dict[str, Any] = _without_nulls(json.loads(to_json(self)))
        table["secrets"] = {secret.pop("name"): secret for secret in table["secrets"]}
        return {"api": API, "version": version, **table}


def _without_nulls(value: Any) -> Any:
    """The host reads TOML, which has no null."""
    if isinstance(value, dict):
        return {name: _without_nulls(member) for name, member in value.items() if member is not None}
    return [_without_nulls(item) for item in value if item is not None] if isinstance(value, list) else value
