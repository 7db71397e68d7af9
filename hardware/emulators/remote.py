"""The emulator's side door, for what no protocol carries: camera frames, an operator's hands, and faults."""

import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Connection, Listener, answer_challenge, deliver_challenge
from typing import Any

from ..drivers.interfaces import RobotFault, open_socket
from ..settings import require_loopback

PORT = 30100
_TIMEOUT = 180.0
"""A first scene may need its objects split into convex parts."""


class Remote:
    """Calls the methods of the emulator's `Stage`. Each side proves that it has the key before anything is read."""

    def __init__(self, address: str, key: str) -> None:
        self._address, self._key = require_loopback(address), key.encode()
        self._connection: Connection | None = None

    def call(self, name: str, *arguments: object) -> Any:
        connection, self._connection = self._connection or self._connect(), None
        try:
            connection.send((name, arguments))
            if not connection.poll(_TIMEOUT):
                raise TimeoutError
            answer = connection.recv()
        except (OSError, EOFError) as error:
            raise RobotFault(f"Lost the link to the emulator at {self._address}. Is it still running?") from error
        self._connection = connection
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _connect(self) -> Connection:
        link = open_socket(self._address, PORT, 5, "the emulator", "Start it with `graspgym emulate`.")
        link.setblocking(True)
        connection = Connection(link.detach())
        try:
            if not connection.poll(20):
                raise TimeoutError
            answer_challenge(connection, self._key)
            deliver_challenge(connection, self._key)
        except (AuthenticationError, AssertionError, OSError, EOFError) as error:
            raise RobotFault(
                f"What listens at {self._address} is not the emulator that wrote this cell file."
            ) from error
        return connection


def serve_remote(address: str, key: str, answer: Callable[[str, tuple[Any, ...]], object]) -> None:
    """Listen, and answer from threads of its own."""
    listener = Listener((require_loopback(address), PORT), backlog=8)

    def talk(connection: Connection) -> None:
        with connection, suppress(AuthenticationError, AssertionError, OSError, EOFError):
            deliver_challenge(connection, key.encode())
            answer_challenge(connection, key.encode())
            while True:
                request = connection.recv()
                try:
                    reply = answer(*request)
                except Exception as error:
                    reply = error
                connection.send(reply)

    def accept() -> None:
        while True:
            threading.Thread(target=talk, args=(listener.accept(),), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
