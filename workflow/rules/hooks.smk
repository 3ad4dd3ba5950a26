# What happens around a run. A workflow that uses this one as a module keeps its own hooks.
import shutil

from triflare.planning.locks import clear_dead_locks
from triflare.planning.refusals import SKIPPED_STATUS

if workflow.is_main_process and workflow.modifier.is_main_snakefile():
    clear_dead_locks()


def has_summary(jobs):
    return any(job.rule.name == "summarise" for job in jobs)


def remove_summary():
    for path in SUMMARY.values():
        path.unlink(missing_ok=True)
    shutil.rmtree(PICTURES, ignore_errors=True)


def announce_refusals():
    """Print one line for each refused observation, and return how many there are."""
    lines = [line for plan in PLANS.values() if (line := plan.withdraw_if_refused())]
    for line in lines:
        print(line, file=sys.stderr)
    if len(lines) == len(PLANS) and has_summary(workflow.dag.jobs):
        remove_summary()  # an empty table would say that nothing was there
    return len(lines)


onstart:
    if has_summary(workflow.dag.needrun_jobs()):
        remove_summary()  # should this run fail, the last one's results must not pass for its own


onsuccess:
    if announce_refusals():
        sys.exit(SKIPPED_STATUS)


onerror:
    announce_refusals()
