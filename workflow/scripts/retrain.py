"""Run the dropout search on the examples, and keep the best model and its held-out figures."""

from job import logged, show_progress, snakemake

from triflare.core.products import load, save
from triflare.evaluate.outputs import write_figure, write_table
from triflare.train.examples import Examples, join_examples
from triflare.train.held_out import kind_table, score_table, state_probabilities
from triflare.train.reliability import reliability_figure
from triflare.train.retraining import search_models, split_examples

with logged():
    params = snakemake.params
    split = split_examples(join_examples([load(path, Examples) for path in snakemake.input]))
    scored = search_models(
        split,
        params.settings,
        seed=params.seed,
        threads=snakemake.threads,
        progress=show_progress(),
    )
    save(snakemake.output.model, scored.best)
    stated = state_probabilities(scored.best, split.test, params.seed)
    write_figure(snakemake.output.figure, reliability_figure(scored, split.test.labelled, stated))
    write_table(snakemake.output.scores, score_table(split, stated))
    write_table(snakemake.output.kinds, kind_table(split.test, stated))
