"""Seeded damage to files."""

import random


def corrupted(data: bytes, seeded: random.Random) -> bytes:
    """Overwrites bytes, most often in the header, and sometimes cuts the file short."""
    damaged = bytearray(data)
    for _ in range(seeded.choice([1, 2, 8, 40])):
        place = seeded.randrange(min(len(data), seeded.choice([64, 512, len(data)])))
        damaged[place : place + 4] = seeded.choice(
            [b"\0\0\0\0", b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", seeded.randbytes(4)]
        )
    return bytes(damaged[: seeded.randrange(len(data))] if seeded.random() < 0.25 else damaged)
