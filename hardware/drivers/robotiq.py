"""A Robotiq 2F-85 through the text socket that its URCap opens on the UR's controller."""

import socket
import time

import numpy as np

from .interfaces import STALL_TIMEOUT, RobotFault, open_socket, wait_for

PORT = 63352
STROKE = 0.085
FORCES = (20.0, 235.0)
SPEEDS = (0.02, 0.15)
"""Newtons and metres a second, at the counts 0 and 255."""
COUNTS = (3, 230)
"""The usual positions when open and closed."""
ACTIVE = 3
MOVING, MET_OPENING, MET_CLOSING, ARRIVED = range(4)

_THINNEST_OBJECT = 0.0015
_FAULTS = {
    8: "it is too hot, so let it cool",
    10: "its supply voltage is low, so check its cable",
    11: "it is releasing after an emergency",
    12: "it has an internal fault",
    13: "its activation failed, so check that nothing blocks the fingers",
    14: "it drew too much current",
    15: "it has released after an emergency",
}


class RobotiqGripper:
    def __init__(self, address: str, speed: float, link_timeout: float, counts: tuple[int, int] = COUNTS) -> None:
        self._address, self._link_timeout, self._counts = address, link_timeout, counts
        self._speed_count = round(np.interp(speed, SPEEDS, (0, 255)))
        self._socket: socket.socket | None = None

    def width(self) -> float:
        return float(np.interp(self._get("POS"), self._counts, (STROKE, 0)))

    def check(self) -> str:
        if (fault := self._get("FLT")) in _FAULTS:
            raise RobotFault(
                f"The 2F-85 reports fault {fault}: {_FAULTS[fault]}. Take what it holds, then reset it at the pendant."
            )
        return (
            "activated" if self._get("STA") == ACTIVE else "not activated yet, so its fingers will open and close once"
        )

    def holding(self) -> bool:
        self.check()
        # When an object is pulled out, the fingers close fully and may still report the contact.
        return self._get("OBJ") == MET_CLOSING and self.width() > _THINNEST_OBJECT

    def enable(self) -> None:
        self.check()
        if self._get("STA") == ACTIVE:
            return  # Activation opens the fingers, which would drop what they hold.
        failure = "The 2F-85 does not activate. Check that nothing blocks its fingers."
        self._set(ACT=0, ATR=0)
        wait_for(lambda: self._get("STA") == 0, STALL_TIMEOUT, failure)
        time.sleep(0.5)
        self._set(ACT=1)
        wait_for(lambda: self.check() == "activated", STALL_TIMEOUT, failure)

    def move(self, width: float, force: float) -> None:
        position = round(np.interp(width, (0, STROKE), self._counts[::-1])) if width > 0 else 255
        self._set(POS=position, SPE=self._speed_count, FOR=round(np.interp(force, FORCES, (0, 255))), GTO=1)

        def finished() -> bool:
            self.check()
            # Until the target is echoed, OBJ describes the move before.
            return self._get("PRE") == position and self._get("OBJ") != MOVING

        wait_for(finished, STALL_TIMEOUT, "The 2F-85 does not finish its move. Reset it at the pendant.")

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def _get(self, name: str) -> int:
        answer = self._exchange(f"GET {name}", b"\n")
        match answer.split():
            case [echo, value] if echo == name and value.isdecimal():
                return int(value)
        raise RobotFault(f"The URCap answers {answer!r} for {name}. Is the 2F-85 plugged in and powered?")

    def _set(self, **values: int) -> None:
        self._exchange("SET " + " ".join(f"{name} {value}" for name, value in values.items()), b"ack")

    def _exchange(self, request: str, ending: bytes) -> str:
        # The socket is put back only after a whole answer, so that an interrupted one is never read as the next.
        link, self._socket = self._socket, None
        hint = "Check that Robotiq's URCap is installed, and that the controller allows this port."
        link = link or open_socket(self._address, PORT, self._link_timeout, "the 2F-85", hint)
        answer = b""
        try:
            link.sendall(request.encode() + b"\n")
            while ending not in answer:
                if not (chunk := link.recv(256)) or len(answer) > 256:
                    raise ConnectionError("no proper answer")
                answer += chunk
            self._socket = link
        except OSError as error:
            raise RobotFault(f"Lost the link to the 2F-85 at {self._address} ({error}). Check the cable.") from error
        finally:
            if self._socket is None:
                link.close()
        return answer.decode(errors="replace").strip()
