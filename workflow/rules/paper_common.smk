# Names and look-ups that the paper's rules share.
from triflare.paper.settings import TRANSIENT_FLUX
from triflare.ingest.fingerprint import fingerprint

PAPER = RESULTS / "paper"
PAPER_LOGS = LOGS / "paper"
SNRS = list(TRANSIENT_FLUX)
DATASET = {
    "closure": PAPER / "data/snr{snr}/closure.h5",
    "truth": PAPER / "data/snr{snr}/truth.h5",
}
DATASETS = {name: expand(path, snr=SNRS) for name, path in DATASET.items()}
BACKGROUNDS = {  # by the suffix of their outputs
    f"_{index + 1}" if index else "": name
    for index, name in enumerate(CONFIG.paper.shark_fin.backgrounds)
}
TRAINING_GPUS = int(CONFIG.paper.train.device != "cpu")
TRAINING_MINUTES = 10 + CONFIG.paper.train.epochs * CONFIG.paper.events.samples_per_class / 1e6
SEARCH_PARAMS = tracked(
    "paper_dropout_search.py",
    train=CONFIG.paper.train,
    dropout=CONFIG.paper.dropout,
    seed=CONFIG.seed,
)


wildcard_constraints:
    snr=r"\d+",
    background=r"(_\d+)?",


def search_stages(snr):
    """Both stages' models. The second's file is known only once the first has found its best.

    Each S/N has a function of its own, or Snakemake would run their first stages one by one.
    """

    def paths(wildcards):
        first = checkpoints.paper_random_rates.get(snr=snr).output
        best_rate = Path(first.best_rate).read_text().strip()
        return [first.models, str(PAPER / f"models/snr{snr}/rates_around_{best_rate}.h5")]

    return paths


def in_report(path, caption):
    """An output that `snakemake --report` shows, with a caption from workflow/report/."""
    return report(
        PAPER / path,
        caption=f"../report/{caption}.rst",
        category="The paper's figures" if path.startswith("figures") else "The paper's tables",
    )
