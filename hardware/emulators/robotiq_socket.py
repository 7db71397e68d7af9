"""The 2F-85 behind its URCap's socket."""

import asyncio

import numpy as np

from ..drivers import robotiq
from .plant import Plant
from .serving import Ports

_OVERCURRENT, _NOT_ACTIVATED = 14, 7


class RobotiqSocket:
    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._registers: dict[str, int] = dict.fromkeys(("ACT", "GTO", "ATR", "ADR", "POS", "SPE", "FOR"), 0)

    async def serve(self, ports: Ports) -> None:
        await ports.listen(robotiq.PORT, self._talk)

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async for line in reader:
            verb, *words = line.decode().split()
            if "lost_link" in self._plant.faults:
                continue
            if verb == "SET":
                self._set(dict(zip(words[::2], map(int, words[1::2]), strict=True)))
                writer.write(b"ack")
            else:
                writer.write(f"{words[0]} {self._readings().get(words[0], '?')}\n".encode())

    def _set(self, values: dict[str, int]) -> None:
        registers = self._registers
        if values.get("ACT") and not registers["ACT"]:
            registers["POS"] = 0
            self._plant.grip(robotiq.STROKE, robotiq.FORCES[0], robotiq.SPEEDS[1])
        registers.update(values)
        if values.keys() & {"POS", "GTO"} and registers["GTO"] and not self._fault():
            force = np.interp(registers["FOR"], (0, 255), robotiq.FORCES)
            self._plant.grip(self._target(), float(force), float(np.interp(registers["SPE"], (0, 255), robotiq.SPEEDS)))

    def _target(self) -> float:
        return float(np.interp(self._registers["POS"], robotiq.COUNTS, (robotiq.STROKE, 0)))

    def _fault(self) -> int:
        if "gripper_fault" in self._plant.faults:
            return _OVERCURRENT
        return 0 if self._registers["ACT"] else _NOT_ACTIVATED

    def _readings(self) -> dict[str, int]:
        plant, registers = self._plant, self._registers
        moving, short = plant.fingers_moving, plant.width - plant.commanded_width
        contact = robotiq.MET_CLOSING if short > 0 else robotiq.MET_OPENING
        return registers | {
            "STA": robotiq.ACTIVE * registers["ACT"],
            "PRE": registers["POS"],
            "POS": round(np.interp(plant.width, (0, robotiq.STROKE), robotiq.COUNTS[::-1])),
            "OBJ": robotiq.MOVING if moving else robotiq.ARRIVED if abs(short) < 0.001 else contact,
            "FLT": self._fault(),
        }
