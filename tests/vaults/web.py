"""A web server on loopback whose replies a test sets."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Site:
    def __init__(self, tls=None):
        self.routes = {}
        # Replies for the next requests, whatever their paths. None lets one through.
        self.upcoming = []
        # Gives the reply to a request for any other path.
        self.otherwise = lambda request: reply(status=404)
        self.requests = []
        self.closing = threading.Event()
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.requests.append((self.path, self.headers))
                self.body = self.rfile.read(int(self.headers["content-length"] or 0))
                upcoming = site.upcoming and site.upcoming.pop(0)
                try:
                    (upcoming or site.routes.get(self.path) or site.otherwise(self))(self)
                except OSError:
                    self.close_connection = True

            do_POST = do_HEAD = do_GET

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.base = f"{'https' if tls else 'http'}://{self.host}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def serve(self, path, route):
        """Sets a reply, or plain text, and returns its URL."""
        self.routes[path] = route if callable(route) else reply(route)
        return self.base + path

    def hang(self, handler):
        self.closing.wait()

    def drip(self, handler):
        reply("")(handler)
        while not self.closing.wait(0.01):
            handler.wfile.write(b"x")

    def endless(self, handler):
        reply("")(handler)
        while not self.closing.is_set():
            handler.wfile.write(b"more and more\n" * 5000)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


def reply(body="", status=200, content_type="text/plain", **headers):
    def send(handler):
        handler.send_response(status)
        for name, value in {"content_type": content_type, **headers}.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body.encode() if isinstance(body, str) else body)

    return send


def json_reply(value, status=200, **headers):
    return reply(json.dumps(value), status, "application/json", **headers)


def redirect(location):
    return reply(status=302, location=location)
