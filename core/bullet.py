"""Connecting to PyBullet without its banner, which would spoil output meant for programs."""

import os
from typing import Any


def connect(gui: bool = False) -> Any:
    """A new `BulletClient`, with a world of its own."""
    # The banner comes from C, so the file descriptors are what must be silenced.
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    null = os.open(os.devnull, os.O_WRONLY)
    try:
        for descriptor in saved:
            os.dup2(null, descriptor)
        import pybullet
        from pybullet_utils.bullet_client import BulletClient

        client = BulletClient.__new__(BulletClient)
        # BulletClient's constructor always passes options, which makes Bullet print them later.
        vars(client).update(_client=pybullet.connect(pybullet.GUI if gui else pybullet.DIRECT), _pid=os.getpid())
        return client
    finally:
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)
        os.close(null)
