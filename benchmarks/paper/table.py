"""Table 1, and the differences on which the paper's claims rest."""

from benchmarks.speech import row
from models.evaluation import Marked, difference, report

INDEPENDENT, DEPENDENT = "Context-independent HMM", "Context-dependent HMM"
HYBRID, WEIGHTED = "BLSTM/HMM", "Weighted-error BLSTM/HMM"
BEST_PATH, PREFIX_SEARCH = "CTC, best path", "CTC, prefix search"
UNDIVIDED, WEIGHTED_UNDIVIDED = (f"{name}, without priors" for name in (HYBRID, WEIGHTED))
POCKETSPHINX, BUNDLED = "PocketSphinx", "The bundled model"

_PUBLISHED = {
    INDEPENDENT: "38.85",
    DEPENDENT: "35.21",
    HYBRID: "33.84 ± 0.06",
    WEIGHTED: "31.57 ± 0.06",
    BEST_PATH: "31.47 ± 0.21",
    PREFIX_SEARCH: "30.51 ± 0.19",
}
_CLAIMS = [  # the first of each pair should make fewer errors
    *((PREFIX_SEARCH, other) for other in (INDEPENDENT, DEPENDENT, HYBRID, WEIGHTED, BEST_PATH)),
    (BEST_PATH, WEIGHTED),
    (WEIGHTED, HYBRID),
    (PREFIX_SEARCH, UNDIVIDED),
    (PREFIX_SEARCH, WEIGHTED_UNDIVIDED),
    (DEPENDENT, POCKETSPHINX),
]


def print_tables(results: dict[str, list[Marked]]) -> None:
    _header("System", "Label error rate, %", "95% interval", "The paper's, on TIMIT")
    for name, marked in results.items():
        result = report(marked)
        row(name, f"{100 * result.error_rate:.2f}", _span(result.interval), _PUBLISHED.get(name, ""))
    _header("System", "Against", "Lead, points", "95% interval", "Verdict")
    for name, rival in _CLAIMS:
        if rival in results:
            lead, (low, high) = difference(results[rival], results[name])
            verdict = "ahead" if low > 0 else "behind" if high < 0 else "undecided"
            row(name, rival, f"{100 * lead:.2f}", _span((low, high)), verdict)


def _header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def _span(interval: tuple[float, float]) -> str:
    return " to ".join(f"{100 * bound:.2f}" for bound in interval)
