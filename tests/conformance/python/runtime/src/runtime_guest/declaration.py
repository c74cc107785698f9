from dataclasses import dataclass
from pathlib import Path

import insula


@dataclass
class Settings:
    hosts: list[str]


LINE = insula.Secret("line", place=[insula.Placement("line", to=["setting:hosts"], template="PASS {{secret}}")])

world = insula.World(
    "python-runtime",
    settings=Settings,
    grants=insula.Grants(
        network=["setting:hosts"],
        inbound=insula.InboundGrant(),
        process=insula.ProcessGrant(["sh"]),
        observe=True,
        prompt=True,
    ),
    secrets=[LINE],
    private_folder=True,
    prompt=Path(__file__).with_name("prompt.md").read_text(),
)
