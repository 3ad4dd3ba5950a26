# What happens around a run. A workflow that uses this one as a module keeps its own hooks.
from snakemake.logging import logger

from triflare.planning.worker_pool import use_workers
from triflare.planning.refusals import FAILED, SKIPPED_STATUS, refusal_line, write_refusal


def announce_skipped(reasons):
    """Print one line for each skipped observation, and return the exit status that they call for."""
    for slug, plan in PLANS.items():
        if slug in reasons:
            print(refusal_line(plan.observation.paths, reasons[slug]), file=sys.stderr)
    if len(reasons) == len(PLANS):
        SUPERVISOR.remove_summaries(due=False)  # an empty table would say that nothing was there
        if any(reason.startswith(FAILED) for reason in reasons.values()):
            sys.exit(1)
    return SKIPPED_STATUS if reasons else 0


def summarise_the_rest(failed):
    """Write the summaries that Snakemake gave up, when a job died and could leave no note."""
    from triflare.evaluate.recovery.outputs import summarise_recovery
    from triflare.extract.outputs import summarise_extraction
    from triflare.report.batch import summarise_batch

    for files in SUPERVISOR.summaries(due=True):
        params, table = files.params, files.outputs[0]
        products = dict(zip(params["observations"], files.inputs))
        for product in files.inputs:
            if product.parent.name in failed:
                product.parent.mkdir(parents=True, exist_ok=True)
                write_refusal(product, failed[product.parent.name])
                files.ledger.record(product)
        for line in files.remove(files.extras):
            print(line, file=sys.stderr)
        if table.name == SUMMARY["table"].name:
            summarise_batch(table, files.outputs[-1], products, params["settings"], params["run"])
        elif table.name == LIGHT_CURVE.name:
            summarise_extraction(RESULTS, params["observations"], files.inputs, params["settings"])
        else:
            summarise_recovery(table, products, params["run"])
        files.record(lasting=False)


onstart:
    # Should this run fail, the last one's results must not pass for its own.
    SUPERVISOR.remove_summaries(due=True)
    if SUPERVISOR.runs_here:
        use_workers()


onsuccess:
    if any(NOTICES in files.outputs for files in SUPERVISOR.summaries(due=False)):
        for line in NOTICES.read_text("utf-8").splitlines() if NOTICES.exists() else []:
            logger.info(line)
    skipped = SUPERVISOR.withdraw_skipped()
    SUPERVISOR.accept_dates(skipped)
    if status := announce_skipped(skipped):
        sys.exit(status)


onerror:
    failed = {
        slug: f"{FAILED}a job failed or was killed (see {LOGS.absolute().joinpath(slug)})"
        for slug in SUPERVISOR.failed_observations()
    }
    has_rest = 0 < len(failed) < len(PLANS)
    if has_rest:
        summarise_the_rest(failed)
    if (status := announce_skipped(failed | SUPERVISOR.withdraw_skipped())) and has_rest:
        sys.exit(status)
