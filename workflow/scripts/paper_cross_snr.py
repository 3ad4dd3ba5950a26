"""Score the hard-label networks and the classical rule on both test sets."""

from job import logged, snakemake

from triflare.classify.model import Model
from triflare.core.products import load
from triflare.evaluate.outputs import write_figure, write_table
from triflare.paper import figures, tables
from triflare.paper.dataset import load_dataset
from triflare.paper.settings import TRANSIENT_FLUX

with logged():
    given, out, seed = snakemake.input, snakemake.output, snakemake.params.seed
    datasets, models = {}, {}
    for index, snr in enumerate(TRANSIENT_FLUX):
        datasets[snr] = load_dataset(given.closure[index], given.truth[index])
        models[snr] = load(given.models[index], Model)
    cross_snr = tables.cross_snr_table(models, datasets, seed)
    write_table(out.cross_snr, cross_snr)
    write_table(out.baseline, tables.baseline_table(models, datasets, seed))
    write_figure(out.classes, figures.classes_figure(datasets[max(datasets)]))
    write_figure(out.confusion, figures.confusion_figure(cross_snr))
