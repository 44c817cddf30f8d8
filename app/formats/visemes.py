"""Rhubarb Lip Sync's JSON: mouth cues that cover the recording, to the hundredth of a second."""

import json
from itertools import groupby

from app.formats.timeline import Timeline, with_pauses

_AT_REST = "X"


def write(timeline: Timeline) -> str:
    duration = int(round(timeline.duration * 100, 4)) / 100
    shapes = (
        (min(round(p.start, 2), duration), min(round(p.end, 2), duration), timeline.spelling.visemes[p.label])
        for p in timeline.phonemes
    )
    cues = []
    for shape, alike in groupby(
        with_pauses((s for s in shapes if s[1] > s[0]), duration, _AT_REST), lambda cue: cue[2]
    ):
        run = list(alike)
        cues.append({"start": run[0][0], "end": run[-1][1], "value": shape})
    return json.dumps({"metadata": {"soundFile": timeline.name, "duration": duration}, "mouthCues": cues}) + "\n"
