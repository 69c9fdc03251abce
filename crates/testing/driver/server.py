"""Serves the scripted model on loopback."""

import json
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from . import apis
from .model import Model
from .script import Json

# By the end of the request's path.
ROUTES: dict[str, Callable[[Model, Json], apis.Response]] = {
    "/messages": apis.anthropic_messages,
    "/responses": apis.openai_responses,
    "/chat/completions": apis.openai_completions,
    ":generateContent": apis.gemini_content,
    ":streamGenerateContent": lambda model, request: [apis.gemini_content(model, request)],
    "/count_tokens": lambda *_: {"input_tokens": apis.INPUT_TOKENS},
    ":countTokens": lambda *_: {"totalTokens": apis.INPUT_TOKENS},
}


def serve(model: Model) -> str:
    """Starts the server in the background and returns its address."""
    lock = threading.Lock()

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_: object) -> None:
            pass

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            path = self.path.partition("?")[0]
            route = next((route for end, route in ROUTES.items() if path.endswith(end)), None)
            if route is None:
                self.send_error(HTTPStatus.NOT_FOUND)
                return
            with lock:
                kind, body = _encode(route(model, request))
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self) -> None:
            self.send_error(HTTPStatus.NOT_FOUND)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def _encode(response: apis.Response) -> tuple[str, bytes]:
    if isinstance(response, list):
        return "text/event-stream", "".join(map(_event, response)).encode()
    return "application/json", json.dumps(response).encode()


def _event(event: Json | str) -> str:
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
