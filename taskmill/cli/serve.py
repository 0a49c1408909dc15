"""`serve`."""

import ipaddress
import secrets
from contextlib import suppress
from typing import Annotated

import typer

from taskmill.cli.arguments import CorpusArgument
from taskmill.cli.terminal import note, say


def serve(
    corpus: CorpusArgument,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="P", help="0 takes a free one.")] = 8642,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    max_episodes: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many may be open at once.")
    ] = 1024,
    expire: Annotated[
        int, typer.Option(min=1, metavar="SECONDS", help="Close an episode that is idle for this long.")
    ] = 3600,
) -> None:
    """Offer episodes over HTTP. Clients need the token in TASKMILL_TOKEN, or the new one that is printed."""
    from taskmill.corpora.read.corpus import load
    from taskmill.engines.sandbox.availability import sandbox_problem
    from taskmill.trainers.server import http_app
    from taskmill.trainers.server.open_episodes import Table
    from taskmill.trainers.server.protocol import TOKEN_VARIABLE, configured_token

    served, token = load(corpus), configured_token()
    with http_app.listen(host, port) as listener:
        host, port, *_ = listener.getsockname()
        if token is None:
            token = secrets.token_urlsafe(32)
            note(f"Give clients this token: export {TOKEN_VARIABLE}={token}")
        if not ipaddress.ip_address(host).is_loopback:
            note("warning: other machines can reach this, unencrypted. Keep to a private network.")
        if problem := sandbox_problem():
            note(f"warning: tasks that run bash or Python need the sandbox. {problem}")
        say(f"Serving {served.version} at http://{f'[{host}]' if ':' in host else host}:{port}")
        with suppress(KeyboardInterrupt):  # the way to stop a server, and no failure
            http_app.run(http_app.make_app(served, Table(max_episodes, expire), token), listener)
