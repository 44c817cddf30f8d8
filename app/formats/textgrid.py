"""Praat's TextGrid, in its long text form."""

from app.formats.timeline import Timeline, with_pauses


def write(timeline: Timeline) -> str:
    tiers = {"phones": [(p.start, p.end, timeline.spelling.names[p.label]) for p in timeline.phonemes]}
    if timeline.has_words:
        tiers = {"words": [(w.phonemes[0].start, w.phonemes[-1].end, w.written) for w in timeline.aligned], **tiers}
    extent = ["xmin = 0", f"xmax = {timeline.duration}"]
    lines = [
        'File type = "ooTextFile"',
        'Object class = "TextGrid"',
        "",
        *extent,
        "tiers? <exists>",
        f"size = {len(tiers)}",
        "item []:",
    ]
    for tier, (name, labelled) in enumerate(tiers.items(), start=1):
        intervals = list(with_pauses(labelled, timeline.duration, ""))
        head = ['class = "IntervalTier"', f'name = "{name}"', *extent, f"intervals: size = {len(intervals)}"]
        lines += [f"    item [{tier}]:", *(f"        {line}" for line in head)]
        for number, (start, end, text) in enumerate(intervals, start=1):
            quoted = text.replace('"', '""').replace("\0", "")
            lines += [
                f"        intervals [{number}]:",
                f"            xmin = {start}",
                f"            xmax = {end}",
                f'            text = "{quoted}"',
            ]
    return "\n".join(lines) + "\n"
