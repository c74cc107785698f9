"""The optional exports."""

from typing import Any

import insula
from insula import console, events, inbound, notices, observer, tap, websocket

from .declaration import world

seen: set[str] = set()


@world.tool
def hooks_seen() -> list[str]:
    """Lists the kinds of notice, output and observation that have come."""
    return sorted(seen)


@world.on_notice
def notice(notice: notices.Notice) -> None:
    seen.add(type(notice).__name__)


@world.on_tap
def output(steps: list[tap.Output]) -> None:
    seen.update(type(step).__name__ for step in steps)


@world.on_observation
def observe(place: observer.Place, observation: observer.Observation) -> None:
    seen.add(type(observation).__name__)


@world.on_message_added
def message_added(place: observer.Place, message: insula.context.Message) -> str:
    return f"A note on a {message.role} message in {place.session}."


@world.on_render
def render(key: str, payload: Any) -> insula.NewEvent:
    return insula.NewEvent("rendered", f"The {key} is {payload['sky']}.")


@world.on_project
def project(projector: str, candidates: list[events.QueuedCandidate]) -> list[events.Projection]:
    return [events.Projection([0], insula.NewEvent("projected", f"The {projector} is {candidates[0].value}."))]


@world.on_request
def request(request: inbound.Request) -> inbound.Response:
    return inbound.Response.json([request.path, request.params, request.headers["X-Test"], request.json()], 201)


@world.on_socket
async def serve(request: inbound.Request, socket: websocket.WebSocket) -> None:
    await socket.send(await socket.recv())


@world.on_page
def page(language: str) -> console.Page:
    return console.Page(
        badges=[console.Badge("Language", language, "on")],
        storage=[console.Storage("seen", "What was seen")],
        actions=[console.Action("add", "Add", parameters={"type": "object"})],
        panels=[console.Panel("board", "Board")],
    )


@world.on_action
def act(key: str, arguments: Any, language: str) -> str | None:
    return str(sum(arguments.values())) if key == "add" else None


@world.on_clear
def clear(key: str, language: str) -> str:
    seen.clear()
    return "Forgotten."


@world.on_panel_asset
def asset(panel: str, path: str, language: str) -> insula.Blob:
    return insula.Blob("text/html", f"<p>{panel} {path}".encode())


@world.on_panel_call
def invoke(panel: str, method: str, arguments: Any, language: str) -> insula.Blob:
    return insula.Blob.json({method: arguments})


@world.on_panel_socket
async def stream(panel: str, socket: websocket.WebSocket) -> None:
    await socket.send(f"from {panel}")
