"""NIST's CTM: recording, channel, start, duration, phoneme, confidence."""

import re

from app.formats.timeline import Timeline


def write(timeline: Timeline) -> str:
    recording = re.sub(r"[^\w.-]|^-", "_", timeline.name) or "audio"  # one field, and never a comment or a formula
    return "".join(
        f"{recording} 1 {start:.3f} {end - start:.3f} {timeline.spelling.names[label]} {confidence:.3f}\n"
        for label, start, end, confidence in timeline.phonemes
    )
