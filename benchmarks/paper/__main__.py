"""`python -m benchmarks.paper`: trains every system of table 1 on the same speech, and prints the table."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from benchmarks.paper import table
from benchmarks.paper.ctc import Ctc
from benchmarks.paper.data import read_speech
from benchmarks.paper.figures import Figures
from benchmarks.paper.gaussians import Gaussians
from benchmarks.paper.hybrid import Hybrid
from benchmarks.paper.kaldi import require_kaldi
from benchmarks.paper.keeping import kept
from benchmarks.paper.references import bundled_model, pocketsphinx_phones
from models.errors import PhonecastError
from models.evaluation import Marked
from models.training.hardware import prepare_process


def main(
    data: Annotated[Path, typer.Argument(help="A TIMIT folder, or any other training speech.")],
    out: Annotated[Path, Option(help="The folder for the work and the figures. Run again to resume.")],
    dev: Annotated[Path | None, Option(help="By default, 184 of the training utterances.")] = None,
    test: Annotated[Path | None, Option(help="By default, the test part of DATA.")] = None,
    epochs: Annotated[int, Option(min=2, help="For each of the three networks.")] = 40,
) -> None:
    """Train the systems that Graves et al. (2006) compare, print their table 1, and draw their figures 1 and 4."""
    require_kaldi()
    prepare_process()
    asked = [*(path and path.resolve() for path in (data, dev, test)), epochs]
    earlier, speech = kept(out / "speech.pickle", lambda: (asked, read_speech(data, dev, test)))
    if earlier != asked:
        raise PhonecastError(f"{out} holds a comparison with other speech or --epochs: choose another --out.")
    print(speech.summary(), flush=True)

    gaussians, ctc = Gaussians(out, speech), Ctc(out, speech, epochs)
    plain, weighted = (Hybrid(out, speech, epochs, gaussians.alignments, weighted) for weighted in (False, True))
    systems: dict[str, Callable[[], list[Marked]]] = {
        table.INDEPENDENT: gaussians.context_independent,
        table.DEPENDENT: gaussians.context_dependent,
        table.HYBRID: plain.test,
        table.WEIGHTED: weighted.test,
        table.BEST_PATH: ctc.best_path,
        table.PREFIX_SEARCH: ctc.prefix_search,
        table.UNDIVIDED: partial(plain.test, priors=False),
        table.WEIGHTED_UNDIVIDED: partial(weighted.test, priors=False),
    }
    results = {name: kept(out / f"results/{name.replace('/', '-')}.pickle", run) for name, run in systems.items()}
    if not speech.is_timit:  # neither knows its 61 phones
        results[table.POCKETSPHINX] = kept(out / "results/PocketSphinx.pickle", partial(pocketsphinx_phones, speech))
        results[table.BUNDLED] = bundled_model(speech)  # never kept: it takes seconds, and a release may change it
    table.print_tables(results)

    framewise, alignments = plain.trained()
    figures = Figures(speech, ctc, alignments)
    figures.outputs(framewise, out / "figure-1.png")
    figures.error_signal(out / "figure-4.png")
    print(f"\nDrew figure-1.png and figure-4.png in {out}")


if __name__ == "__main__":
    try:
        typer.run(main)
    except (PhonecastError, OSError) as error:
        sys.exit(str(error))
