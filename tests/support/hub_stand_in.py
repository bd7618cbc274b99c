"""As much of the Hub's HTTP interface, on loopback, as pushing and loading one repository needs."""

import base64
import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

REPO, COMMIT = "someone/wblut", "c0" * 20


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def _reply(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        headers |= {"Content-Length": len(data), "ETag": hashlib.sha1(data).hexdigest(), "X-Repo-Commit": COMMIT}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data * (self.command != "HEAD"))

    def do_GET(self):
        path, files = self.path.partition("?")[0], self.server.files
        if "/resolve/" in path and (name := path.rpartition("/")[2]) in files:
            self._reply(files[name])
        elif "/tree/" in path:
            self._reply([])
        elif path.startswith(f"/api/models/{REPO}"):
            self._reply({"id": REPO, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]})
        else:
            self._reply({}, 404, **{"X-Error-Code": "EntryNotFound"})

    do_HEAD = do_GET

    def do_POST(self):
        body, hub = self.rfile.read(int(self.headers["Content-Length"])), self.server
        if self.path == "/api/repos/create":
            hub.created.append(json.loads(body))
            self._reply({"url": f"{hub.url}/{REPO}"})
        elif "/preupload/" in self.path:
            files = json.loads(body)["files"]
            self._reply({"files": [file | {"uploadMode": "regular", "shouldIgnore": False} for file in files]})
        elif "/commit/" in self.path:
            files = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
            hub.files |= {file["path"]: base64.b64decode(file["content"]) for file in files}
            self._reply({"commitUrl": f"{hub.url}/{REPO}/commit/{COMMIT}", "commitOid": COMMIT})
        else:
            self._reply({})


@contextmanager
def running_hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as hub:
        hub.url, hub.files, hub.created = f"http://127.0.0.1:{hub.server_port}", {}, []
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
