import os
from pathlib import Path

import pytest
from hypothesis import settings

from models.recognizer import Recognizer
from tests.running import serving

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def recognizer():
    return Recognizer(device="cpu")


@pytest.fixture(scope="session")
def server():
    with serving() as running:
        yield running


@pytest.fixture(scope="session")
def samples():
    if not os.environ.get("PHONECAST_SAMPLES"):
        pytest.skip("PHONECAST_SAMPLES does not name a folder of recorded speech")
    return Path(os.environ["PHONECAST_SAMPLES"])
