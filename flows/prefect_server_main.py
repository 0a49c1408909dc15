"""The temporary Prefect server's process. It serves a socket that it inherits, until its stdin closes."""

import asyncio
import os
import socket
import sys
import threading

from taskmill.flows.process_pool import collect_seldom


def main() -> None:
    collect_seldom()
    threading.Thread(target=_end_with_parent, daemon=True).start()
    asyncio.run(_serve(socket.socket(fileno=int(sys.argv[1]))))


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


async def _serve(listener: socket.socket) -> None:
    import uvicorn
    from prefect.server.api.server import create_app
    from prefect.server.database import provide_database_interface
    from sqlalchemy.schema import CreateIndex, CreateTable

    # A new database needs only today's tables. Replaying every migration takes longer than a small build.
    database = provide_database_interface()
    async with (await database.engine()).begin() as connection:
        for table in database.Base.metadata.tables.values():
            await connection.execute(CreateTable(table))
            for index in table.indexes:  # Prefect declares one of them twice
                await connection.execute(CreateIndex(index, if_not_exists=True))

    class Server(uvicorn.Server):
        async def main_loop(self) -> None:
            print("ready", flush=True)
            os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nobody reads the pipe from here on
            await super().main_loop()

    app = create_app(ephemeral=True, final=True)
    await Server(uvicorn.Config(app, log_level="error", lifespan="on")).serve([listener])


if __name__ == "__main__":
    main()
