"""A web server on this machine that stands in for a download site, a package index or the model hub."""

import hashlib
import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Site(ThreadingHTTPServer):
    """Serves `pages`, by path. It breaks off those in `cut`, and calls `before_body` between headers and content."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.cut, self.requests, self.headers = {}, set(), [], []
        self.before_body = lambda path: None

    def publish(self, name, commit, files):
        """Make this commit the main branch of a hub model."""
        about = json.dumps({"id": name, "sha": commit}).encode()
        for revision in ("main", commit):
            self.pages[f"/api/models/{name}/revision/{revision}"] = about
        tree = []
        for file, content in files.items():
            self.pages[f"/{name}/resolve/{commit}/{file}"] = content
            lfs = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 1}
            tree.append({"type": "file", "path": file, "size": len(content), "oid": commit, "lfs": lfs})
        self.pages[f"/api/models/{name}/tree/{commit}"] = json.dumps(tree).encode()

    def downloads(self, ending):
        return sum(path.endswith(ending) for method, path in self.requests if method == "GET")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, path = self.server, unquote(urlsplit(self.path).path)
        site.requests.append((self.command, path))
        site.headers.append(self.headers)
        if path not in site.pages:
            self.send_error(404)
            return
        content = site.pages[path]
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        if "/resolve/" in path:
            self.send_header("X-Repo-Commit", path.partition("/resolve/")[2][:40])
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.end_headers()
        if self.command == "GET":
            site.before_body(path)
            self.wfile.write(content[: len(content) // 2] if path in site.cut else content)

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()


@contextmanager
def unreachable():
    """The URL of a port that is held here and refuses every connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"
