"""CSV, a row for each phoneme."""

import csv
import io

from app.formats.timeline import Timeline


def write(timeline: Timeline) -> str:
    names = {label: _as_text(name) for label, name in timeline.spelling.names.items()}
    table = csv.writer(output := io.StringIO(), quoting=csv.QUOTE_NONNUMERIC)
    if timeline.aligned:
        output.write("word,phoneme,start,end,score,heard\r\n")
        for word in timeline.aligned:
            written = _as_text(word.written) if timeline.has_words else ""
            table.writerows(
                (written, names[p.label], p.start, p.end, p.score, names.get(p.heard or "")) for p in word.phonemes
            )
    else:
        output.write("phoneme,start,end,confidence,viseme\r\n")
        table.writerows((names[p.label], *p[1:], timeline.spelling.visemes.get(p.label)) for p in timeline.phonemes)
    return output.getvalue()


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula, quoted or not."""
    return "'" + cell if cell.startswith(("=", "+", "-", "@", "＝", "＋", "－", "＠")) else cell
