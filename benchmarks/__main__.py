"""`make bench`: the comparisons with peers and the speed of every interface, in one run."""

import os
from pathlib import Path

import typer

from benchmarks import decoding, recognisers, scaling, speed, streams
from models.choices import Device
from models.folder import BUNDLED


def main(
    data: Path,
    minutes: float = 30,
    hour: bool = True,
    model: Path = BUNDLED,
    device: Device = "cpu",
    plot: Path = Path("bench.png"),
) -> None:
    """--minutes of DATA go to the comparisons with peers. --no-hour leaves out the hour-long recording."""
    print("## Recognisers", flush=True)
    recognisers.main(data, minutes, model=model, device=device, plot=plot)
    print("\n## Decoders", flush=True)
    decoding.main(data, minutes, model)
    print("\n## Interfaces", flush=True)
    speed.main(data, [1, 3, 10, 60, *[3600] * hour], model, device)
    if len(os.sched_getaffinity(0)) > 1:
        print("\n## More cores", flush=True)
        scaling.main(data, model, device)
        print("\n## Live streams", flush=True)
        streams.main(data, [1, 80, 100, 120], 15, model=model, device=device)


if __name__ == "__main__":
    typer.run(main)
