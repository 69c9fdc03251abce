"""Serves a folder of repositories through `git http-backend`, over HTTPS on loopback.

Takes the folder, a certificate and its key, with the token in `TOKEN`, and prints its port. It
ends when its standard input does.
"""

import base64
import os
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        login = base64.b64encode(f"x-access-token:{os.environ['TOKEN']}".encode()).decode()
        if self.headers.get("Authorization") != f"Basic {login}":
            self.reply(401, ['WWW-Authenticate: Basic realm="git"'], b"")
            return
        path, _, query = self.path.partition("?")
        variables = {
            "GIT_PROJECT_ROOT": sys.argv[1],
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "agent",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        backend = subprocess.check_output(
            ["git", "http-backend"], input=body, env=os.environ | variables
        )
        head, _, content = backend.partition(b"\r\n\r\n")
        self.reply(200, head.decode().splitlines(), content)

    def do_POST(self) -> None:
        self.do_GET()

    def reply(self, status: int, headers: list[str], content: bytes) -> None:
        self.send_response(status)
        for header in [*headers, f"Content-Length: {len(content)}"]:
            name, _, value = header.partition(": ")
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: object) -> None:
        pass


def main() -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(sys.argv[2], sys.argv[3])
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
