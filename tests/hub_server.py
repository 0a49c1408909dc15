"""A stand-in for the Hugging Face Hub's server, on loopback, for the real client libraries to talk to.

In a test: `with Hub() as hub`, then start a process with `hub.environment(home)` added to its own, since
the clients read their address on import. By hand: `python -m tests.hub_server`. Nothing is kept on disk.
"""

import argparse
import base64
import hashlib
import json
import re
import shlex
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qs, unquote, urlsplit

import yaml

from taskmill.telemetry import QUIET

TOKEN, USER = "hf_loopback", "loopback"
LICENCES = ("apache-2.0", "cc-by-4.0", "cc0-1.0", "mit", "other")  # a few of the Hub's
Files = dict[str, bytes]


class Fault(Enum):
    DROPPED = "the connection closes, and nothing was done"
    UNANSWERED = "it was done, but the connection closes"
    SILENT = "it was done, but no answer comes until the client hangs up"
    LATE = "a gateway answers 504, and the request waits in `Hub.late`"


@dataclass
class Reply(Exception):
    """Returned, or raised to cut a request short."""

    body: Any
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


GATEWAY_TIMEOUT = Reply(b"<html>Gateway Timeout</html>", 504)  # from a proxy, so not JSON


def refusal(status: int, code: str, **body: str) -> Reply:
    return Reply({"error": code, **body}, status, {"X-Error-Code": code})


@dataclass
class PullRequest:
    title: str
    base: str
    head: str
    author: str = USER
    status: str = "draft"


@dataclass
class Repository:
    private: bool
    head: str = ""
    commits: dict[str, Files] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    pull_requests: list[PullRequest] = field(default_factory=list)  # numbered from 1
    history: list[Files] = field(default_factory=list)  # all that the branch has held
    gated: bool = False  # and nobody has been let in

    @property
    def files(self) -> Files:
        return self.commits[self.head]

    def commit(self, files: Files, revision: str = "main") -> str:
        sha = hashlib.sha1(f"{id(self)} {len(self.commits)}".encode()).hexdigest()
        self.commits[sha] = files
        if revision == "main":
            self.head = sha
            self.history.append(files)
        else:
            self.pull_requests[int(revision.removeprefix("refs/pr/")) - 1].head = sha
        return sha

    def resolve(self, revision: str | None) -> str:
        refs = {f"refs/pr/{number}": each.head for number, each in enumerate(self.pull_requests, 1)}
        sha = self.head if revision in (None, "main") else (self.tags | refs).get(revision, revision)
        if sha not in self.commits:
            raise refusal(404, "RevisionNotFound")
        return sha


class Hub(ThreadingHTTPServer):
    def __init__(self, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos: dict[str, Repository] = {}
        self.blobs: dict[str, bytes] = {}
        self.requests: list[tuple[str, str]] = []  # method and path
        self.commit_sizes: list[int] = []  # the files that each commit added or deleted
        # Sees each request's method and path first, and may give a status, or a way, to fail it with.
        self.fault: Callable[[str, str], int | Reply | Fault | None] = lambda method, path: None
        self.late: list[Callable[[], object]] = []  # requests that timed out, for a test to let land
        self.lock = threading.Lock()

    def environment(self, home: Path) -> dict[str, str]:
        return QUIET | {
            "HF_ENDPOINT": self.url,
            "HF_TOKEN": TOKEN,
            "HF_HOME": str(home),
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_DISABLE_PROGRESS_BARS": "1",
            "HF_HUB_OFFLINE": "0",
            "NO_PROXY": "127.0.0.1",
        }

    def arrive(self, method: str, path: str) -> object:
        """Sees each request before it waits for its turn. A test may replace it."""

    def downloads(self) -> list[str]:
        """The files that were fetched, by their paths within a repository."""
        paths = [path for method, path in self.requests if method == "GET" and "/resolve/" in path]
        return [path.split("/", 6)[6] for path in paths]

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


def _is_large(path: str) -> bool:
    return path.endswith(".parquet")


def _git_oid(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data)).hexdigest()


def _oid(path: str, data: bytes) -> str:
    return hashlib.sha256(data).hexdigest() if _is_large(path) else _git_oid(data)


def _entry(path: str, data: bytes) -> dict[str, Any]:
    lfs = {"lfs": {"oid": _oid(path, data), "size": len(data), "pointerSize": 130}} if _is_large(path) else {}
    return {"type": "file", "path": path, "size": len(data), "oid": _git_oid(data), **lfs}


_REPO = r"(?P<name>[^/]+/[^/]+)"
_API = f"/api/datasets/{_REPO}"
_REVISION = r"(?P<revision>refs/pr/\d+|[^/]+)"
_DISCUSSION = rf"{_API}/discussions/(?P<number>\d+)"


class _Handler(BaseHTTPRequestHandler):
    server: Hub

    def create(self) -> Any:
        self.require_token()
        asked = json.loads(self.body)
        name = f"{asked['organization']}/{asked['name']}"
        url = f"{self.server.url}/datasets/{name}"
        if name in self.server.repos:
            raise refusal(409, "RepoExists", url=url)
        repo = Repository(private=asked.get("visibility") == "private" or bool(asked.get("private")))
        repo.commit({".gitattributes": b"*.parquet filter=lfs\n"})
        self.server.repos[name] = repo
        return {"url": url}

    def validate_card(self) -> Any:
        try:
            header = yaml.safe_load(json.loads(self.body)["content"].partition("\n---\n")[0])
        except yaml.YAMLError as error:
            return Reply({"errors": [{"message": str(error)}]}, 400)
        if header.get("license", "other") not in LICENCES:
            return Reply({"errors": [{"message": f'"license" must be one of {list(LICENCES)}'}]}, 400)
        return {}

    def preupload(self, name: str, revision: str) -> Any:
        held = self.files(name, revision)
        ignored = held.get(".gitignore", b"").decode().split()
        return {
            "files": [
                {
                    "path": path,
                    "uploadMode": "lfs" if _is_large(path) else "regular",
                    "shouldIgnore": any(fnmatch(path, rule) for rule in ignored),
                    "oid": _oid(path, held[path]) if path in held else None,
                }
                for path in (file["path"] for file in json.loads(self.body)["files"])
            ]
        }

    def batch(self, name: str) -> Any:
        self.require_token()
        objects = json.loads(self.body)["objects"]
        for blob in objects:
            if blob["oid"] not in self.server.blobs:
                blob["actions"] = {"upload": {"href": f"{self.server.url}/blobs/{blob['oid']}"}}
        return {"objects": objects}

    def upload(self, oid: str) -> Any:
        if hashlib.sha256(self.body).hexdigest() != oid:
            raise refusal(400, "BadChecksum")
        self.server.blobs[oid] = self.body
        return {}

    def commit(self, name: str, revision: str) -> Any:
        self.require_token()
        repo = self.repo(name)
        files, head = dict(self.files(name, revision)), repo.resolve(revision)
        for line in map(json.loads, self.body.splitlines()):
            key, value = line["key"], line["value"]
            if key == "header" and value.get("parentCommit", head) != head:
                raise refusal(412, "A commit has happened since")
            if key == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            if key == "lfsFile":
                files[value["path"]] = self.server.blobs[value["oid"]]
            if key == "deletedFile" and files.pop(value["path"], None) is None:
                raise refusal(404, "EntryNotFound")
        sha = repo.commit(files, revision)
        self.server.commit_sizes.append(len(self.body.splitlines()) - 1)
        return {"commitOid": sha, "commitUrl": f"{self.server.url}/datasets/{name}/commit/{sha}"}

    def whoami(self) -> Any:
        self.require_token()
        return {"name": USER}

    def open_pull_request(self, name: str) -> Any:
        self.require_token()
        repo = self.repo(name)
        repo.pull_requests.append(PullRequest(json.loads(self.body)["title"], repo.head, repo.head))
        return {"num": len(repo.pull_requests)}

    def discussion(self, name: str, number: str | int) -> Any:
        request = self.repo(name).pull_requests[int(number) - 1]
        return {
            "num": int(number),
            "title": request.title,
            "status": request.status,
            "author": {"name": request.author},
            "repo": {"name": name, "type": "dataset"},
            "createdAt": "2026-01-01T00:00:00.000Z",
            "isPullRequest": True,
            "events": [],
            "filesWithConflicts": [],
            "changes": {"base": "refs/heads/main"},
        }

    def discussions(self, name: str) -> Any:
        author = parse_qs(urlsplit(self.path).query).get("author")
        requests = enumerate(self.repo(name).pull_requests, 1)
        found = [
            self.discussion(name, number) for number, each in requests if author in (None, [each.author])
        ]
        return {"count": len(found), "start": 0, "discussions": found}

    def set_status(self, name: str, number: str) -> Any:
        self.require_token()
        status = self.repo(name).pull_requests[int(number) - 1].status = json.loads(self.body)["status"]
        event = {"id": "1", "type": "status-change", "createdAt": "2026-01-01T00:00:00.000Z"}
        return {"newStatus": event | {"data": {"status": status}}}

    def merge(self, name: str, number: str) -> Any:
        self.require_token()
        repo = self.repo(name)
        request = repo.pull_requests[int(number) - 1]
        if request.status != "open":
            raise refusal(400, "The pull request is not open")
        base, proposed, files = repo.commits[request.base], repo.commits[request.head], dict(repo.files)
        for path in {*base, *proposed}:
            if proposed.get(path) != base.get(path):
                if files.pop(path, None) not in (base.get(path), proposed.get(path)):
                    raise refusal(400, "The pull request has conflicts")
                files |= {path: proposed[path]} if path in proposed else {}
        repo.commit(files)
        request.status = "merged"
        return {}

    def tag(self, name: str, revision: str) -> Any:
        self.require_token()
        repo, tag = self.repo(name), json.loads(self.body)["tag"]
        if tag in repo.tags:
            raise refusal(409, "TagExists")
        repo.tags[tag] = repo.resolve(revision)
        return {}

    def refs(self, name: str) -> Any:
        def listed(kind: str, refs: dict[str, str]) -> list[dict[str, str]]:
            return [
                {"name": ref, "ref": f"refs/{kind}/{ref}", "targetCommit": sha} for ref, sha in refs.items()
            ]

        repo = self.repo(name)
        return {
            "branches": listed("heads", {"main": repo.head}),
            "converts": [],
            "tags": listed("tags", repo.tags),
        }

    def info(self, name: str, revision: str | None) -> Any:
        repo = self.repo(name)
        siblings = [{"rfilename": path} for path in self.files(name, revision)]
        return {"id": name, "sha": repo.resolve(revision), "private": repo.private, "siblings": siblings}

    def tree(self, name: str, revision: str, folder: str | None) -> Any:
        prefix = f"{folder}/" if folder else ""
        entries = {
            path: entry for path, entry in self.entries(name, revision).items() if path.startswith(prefix)
        }
        if folder and not entries:
            raise refusal(404, "EntryNotFound")
        recursive = parse_qs(urlsplit(self.path).query).get("recursive", [""])[0].lower() in ("true", "1")
        return [entry for path, entry in entries.items() if recursive or "/" not in path.removeprefix(prefix)]

    def paths_info(self, name: str, revision: str) -> Any:
        entries = self.entries(name, revision)
        return [entries[path] for path in parse_qs(self.body.decode())["paths"] if path in entries]

    def download(self, name: str, revision: str, path: str) -> Any:
        if self.repo(name).gated:
            raise refusal(403 if self.has_token() else 401, "GatedRepo")
        data = self.files(name, revision).get(path)
        if data is None:
            raise refusal(404, "EntryNotFound")
        headers = {"ETag": f'"{_oid(path, data)}"', "X-Repo-Commit": self.repo(name).resolve(revision)}
        if asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", "")):
            start = int(asked[1])
            part = data[start : int(asked[2] or len(data)) + 1]
            return Reply(
                part, 206, headers | {"Content-Range": f"bytes {start}-{start + len(part) - 1}/{len(data)}"}
            )
        return Reply(data, 200, headers)

    ROUTES = (
        ("POST /api/repos/create", create),
        ("POST /api/validate-yaml", validate_card),
        (f"POST {_API}/preupload/{_REVISION}", preupload),
        (rf"POST /datasets/{_REPO}\.git/info/lfs/objects/batch", batch),
        (r"PUT /blobs/(?P<oid>\w+)", upload),
        (f"POST {_API}/commit/{_REVISION}", commit),
        ("GET /api/whoami-v2", whoami),
        (f"POST {_API}/discussions", open_pull_request),
        (f"GET {_API}/discussions", discussions),
        (f"GET {_DISCUSSION}", discussion),
        (f"POST {_DISCUSSION}/status", set_status),
        (f"POST {_DISCUSSION}/merge", merge),
        (f"POST {_API}/tag/{_REVISION}", tag),
        (f"GET {_API}/refs", refs),
        (f"GET {_API}(?:/revision/{_REVISION})?", info),
        (f"GET {_API}/tree/{_REVISION}(?:/(?P<folder>.*))?", tree),
        (f"POST {_API}/paths-info/{_REVISION}", paths_info),
        (f"(?:GET|HEAD) /datasets/{_REPO}/resolve/{_REVISION}/(?P<path>.+)", download),
    )

    def has_token(self) -> bool:
        return self.headers.get("Authorization") == f"Bearer {TOKEN}"

    def require_token(self) -> None:
        if not self.has_token():
            raise Reply({"error": "Invalid username or password."}, 401)

    def repo(self, name: str) -> Repository:
        repo = self.server.repos.get(name)
        if repo is None or (repo.private and not self.has_token()):
            raise refusal(404, "RepoNotFound")
        return repo

    def files(self, name: str, revision: str | None) -> Files:
        repo = self.repo(name)
        return repo.commits[repo.resolve(revision)]

    def entries(self, name: str, revision: str) -> dict[str, dict[str, Any]]:
        files = self.files(name, revision)
        folders = {folder.as_posix() for path in files for folder in Path(path).parents[:-1]}
        entries = {path: {"type": "directory", "path": path, "size": 0, "oid": "0" * 40} for path in folders}
        return entries | {path: _entry(path, data) for path, data in files.items()}

    def route(self, path: str) -> Reply:
        for pattern, answer in self.ROUTES:
            if match := re.fullmatch(pattern, f"{self.command} {path}"):
                try:
                    reply = answer(self, **match.groupdict())
                except Reply as raised:
                    return raised
                return reply if isinstance(reply, Reply) else Reply(reply)
        return Reply({"error": "No such route"}, 404)

    def outcome(self, path: str) -> Reply | Fault:
        self.server.requests.append((self.command, path))
        match fault := self.server.fault(self.command, path):
            case None:
                return self.route(path)
            case Fault.UNANSWERED | Fault.SILENT:
                self.route(path)
            case Fault.LATE:
                self.server.late.append(lambda: self.route(path))
                return GATEWAY_TIMEOUT
            case 504:
                return GATEWAY_TIMEOUT
            case int():
                return Reply({"error": "A fault that the test asked for"}, fault)
        return fault

    def serve(self) -> None:
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = unquote(urlsplit(self.path).path)
        self.server.arrive(self.command, path)
        with self.server.lock:
            outcome = self.outcome(path)
        if isinstance(outcome, Reply):
            self.send(outcome)
        elif outcome is Fault.SILENT:
            self.rfile.read()

    def send(self, reply: Reply) -> None:
        raw = isinstance(reply.body, bytes)
        data = reply.body if raw else json.dumps(reply.body).encode()
        content_type = "application/octet-stream" if raw else "application/json"
        self.send_response(reply.status)
        for header, value in {
            "Content-Type": content_type,
            "Content-Length": len(data),
            **reply.headers,
        }.items():
            self.send_header(header, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    do_GET = do_HEAD = do_POST = do_PUT = serve

    def log_message(self, *_: Any) -> None:
        """`Hub.requests` is the log."""


def main() -> None:
    parser = argparse.ArgumentParser(
        description="Serves a Hub on loopback, and prints the settings that reach it."
    )
    parser.add_argument("--port", type=int, default=0)
    with (
        Hub(parser.parse_args().port) as hub,
        tempfile.TemporaryDirectory() as home,
        suppress(KeyboardInterrupt),
    ):
        for name, value in hub.environment(Path(home)).items():
            print(f"export {name}={shlex.quote(value)}", flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
