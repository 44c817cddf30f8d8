"""A local Ray cluster under bounded loopback load: it scales to two replicas, loses one, and recovers."""

import os
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import ray
import soundfile
from ray import serve
from websockets.exceptions import WebSocketException

from app.cluster import Scale, build
from benchmarks.corruption import SAMPLE
from benchmarks.serving import stream_finals

_ADDRESS = "127.0.0.1:8123"
_CLIENTS, _MOST_REQUESTS, _MOST_SECONDS = 8, 3000, 150


def _replicas() -> set[int]:
    titled = psutil.process_iter(["cmdline"])
    return {
        process.pid for process in titled if "ServeReplica:default:Phonecast" in " ".join(process.info["cmdline"] or ())
    }


def main() -> None:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    ray.init(address="local", num_cpus=2, include_dashboard=False, log_to_driver=False, _node_ip_address="127.0.0.1")
    serve.start(http_options={"host": "127.0.0.1", "port": int(_ADDRESS.split(":")[1])})
    serve.run(build(Scale(max_replicas=2, target_requests=1)))
    client = httpx.Client(base_url=f"http://{_ADDRESS}", timeout=60, trust_env=False)
    wav, pcm = SAMPLE.read_bytes(), soundfile.read(SAMPLE, dtype="int16")[0].tobytes()

    def ask(streamed: bool) -> object:
        if streamed:
            return stream_finals(f"ws://{_ADDRESS}/v1/stream", pcm, pause=0.05)
        return client.post("/v1/phonemes", content=wav).raise_for_status().json()

    lone, outcomes, phase, deadline = (
        [ask(False), ask(True)],
        Counter[tuple[str, ...]](),
        "before",
        time.monotonic() + _MOST_SECONDS,
    )

    def keep_asking(streamed: bool) -> None:
        for _ in range(_MOST_REQUESTS):
            if phase == "over" or time.monotonic() > deadline:
                return
            try:
                outcome = "right" if ask(streamed) == lone[streamed] else "WRONG"
            except httpx.HTTPStatusError as error:
                outcome = str(error.response.status_code)
            except (WebSocketException, httpx.TransportError, ConnectionError) as error:
                outcome = type(error).__name__
            outcomes[phase, "stream" if streamed else "upload", outcome] += 1
            time.sleep(0.05)

    def await_two_replicas(besides: int = 0) -> None:
        began = time.monotonic()
        while time.monotonic() < deadline and not (
            len(_replicas() - {besides}) == 2
            and serve.status().applications["default"].deployments["Phonecast"].replica_states == {"RUNNING": 2}
        ):
            time.sleep(0.2)
        print(f"{len(_replicas())} replicas after {time.monotonic() - began:.0f} s")
        time.sleep(4)

    with ThreadPoolExecutor(_CLIENTS) as pool:
        clients = pool.map(keep_asking, [number % 2 == 1 for number in range(_CLIENTS)])
        await_two_replicas()
        phase = "killed"
        os.kill(victim := min(_replicas()), signal.SIGKILL)
        await_two_replicas(besides=victim)
        phase = "recovered"
        time.sleep(5)
        phase = "over"
        list(clients)
    for key, count in sorted(outcomes.items()):
        print(*key, count)
    serve.shutdown()


if __name__ == "__main__":
    main()
