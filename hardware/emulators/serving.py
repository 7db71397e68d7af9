"""Listening on one loopback address."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from ..settings import require_loopback
from .plant import Plant

Talk = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]

_BUSY_PERIOD, IDLE_PERIOD = 0.008, 0.05


class Ports:
    def __init__(self, address: str, plant: Plant) -> None:
        self.address, self._plant = require_loopback(address), plant
        self.transports: set[asyncio.WriteTransport] = set()
        self._kept: set[object] = set()

    async def listen(self, port: int, talk: Talk) -> None:
        async def guarded(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            self.transports.add(writer.transport)
            # Whatever is not the protocol ends its own connection, and no other.
            with suppress(OSError, EOFError, ValueError, LookupError):
                await talk(reader, writer)
            writer.close()
            self.transports.discard(writer.transport)

        self._kept.add(await asyncio.start_server(guarded, self.address, port))

    def repeat(self, cycle: Callable[[], None]) -> None:
        """Run `cycle` at a controller's rate while anything moves, and seldom otherwise."""

        async def forever() -> None:
            while True:
                if "link_reset" in self._plant.faults:
                    self._plant.faults -= {"link_reset"}
                    for transport in self.transports:
                        transport.abort()
                cycle()
                await asyncio.sleep(_BUSY_PERIOD if self._plant.busy else IDLE_PERIOD)

        self.spawn(forever())

    def spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._kept.add(task := asyncio.create_task(work))
        task.add_done_callback(self._kept.discard)
