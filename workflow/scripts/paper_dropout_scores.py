"""Choose each data set's dropout rate, and report the search on test data."""

from job import logged, snakemake

from triflare.classify.model import Model
from triflare.core.products import load, save
from triflare.evaluate.outputs import write_figure, write_table
from triflare.paper import figures, tables
from triflare.paper.dataset import load_dataset
from triflare.paper.settings import TRANSIENT_FLUX
from triflare.train.dropout_search import ScoredModels

with logged():
    given, out = snakemake.input, snakemake.output
    scoring = snakemake.params.settings, snakemake.params.seed
    datasets, stages, compared = {}, {}, {}
    for index, snr in enumerate(TRANSIENT_FLUX):
        datasets[snr] = load_dataset(given.closure[index], given.truth[index])
        stages[snr] = first, second = [load(p, ScoredModels) for p in given[f"stages_snr{snr}"]]
        compared[snr] = (first + second).best, load(given.half[index], Model)
        save(out.best_models[index], compared[snr][0])
        posteriors = figures.posteriors_figure(datasets[snr], compared[snr], *scoring)
        write_figure(out.posteriors[index], posteriors)
    search = tables.dropout_table(stages, datasets, *scoring)
    write_table(out.search, search)
    write_table(out.best, tables.best_dropout_table(compared, datasets, *scoring))
    write_figure(out.scores, figures.dropout_figure(search))
    write_figure(out.soft_labels, figures.soft_labels_figure(scoring[0].soft_label_std))
