# The observations of this run, and what the rules of search.smk look up about them.
from triflare.config.samples import SIMULATED, input_paths, read_observations
from triflare.ingest.fingerprint import fingerprint
from triflare.planning.jobs import divide_into_jobs
from triflare.report.verdicts import VERDICTS, read_verdicts

OBSERVATIONS = checked(read_observations, Path(CONFIG.observations))
PRODUCTS = RESULTS / "products"
PLANS = divide_into_jobs(OBSERVATIONS, PRODUCTS, CONFIG.jobs)
SIMULATED_FILE = RESULTS / f"simulated/observation.{CONFIG.inject.format}"
ARRAY = Path(CONFIG.simulate.array)
COPIED_ARRAY = RESULTS / "simulated/array.h5"
SUMMARY = {
    "table": RESULTS / "candidates.csv",
    "votable": RESULTS / "candidates.vot",
    "sources": RESULTS / "sources.csv",
    "limits": RESULTS / "limits.csv",
    "html": RESULTS / "report.html",
    "settings": RESULTS / "run_settings.yaml",
    "versions": RESULTS / "run_versions.txt",
}
NOTICES = RESULTS / ".triflare/notices.txt"
SEARCH_SECTIONS = (
    "seed",
    "ingest",
    "imaging",
    "detect",
    "classify",
    "localise",
    "sources",
    "report",
)
if any(SIMULATED in observation.paths for observation in OBSERVATIONS):
    SEARCH_SECTIONS += ("simulate", "inject")
MODELS = (
    [Path(CONFIG.classify.model)]
    if CONFIG.classify.model
    else sorted((PACKAGE / "models").glob(f"{CONFIG.detect.method}*"))
)
if CONFIG.classify.model and not MODELS[0].is_file():  # now, and not after hours of reading
    sys.exit(f"config: classify.model: no file {MODELS[0]}")
checked(read_verdicts, RESULTS / VERDICTS)
CATALOGUES = [Path(path).expanduser() for path in CONFIG.sources.catalogues]
if CATALOGUES and SUPERVISOR.is_main_process:  # now too
    from triflare.sources.catalogues import read_catalogue

    for catalogue in CATALOGUES:
        checked(read_catalogue, catalogue)
SUPERVISOR.inputs += input_paths(OBSERVATIONS) + CATALOGUES + [ARRAY] * ARRAY.exists()


wildcard_constraints:
    observation=r"[\w.-]+",
    part=r"\d+",
    n_parts=r"\d+",


def planned(field):
    """Look up a field of the job's observation's plan."""
    return lambda wildcards: getattr(PLANS[wildcards.observation], field)


def parts_of(stage):
    return lambda wildcards: PLANS[wildcards.observation].parts(stage)


def all_parts_of(stage):
    return lambda wildcards: [part for plan in PLANS.values() for part in plan.parts(stage)]


def group_of_parts(wildcards):
    return SUPERVISOR.group_between("ingest_part", "detect_part")


def raw_paths(wildcards):
    """Users' paths travel as params: as inputs, one missing file would stop the whole batch."""
    paths = PLANS[wildcards.observation].observation.paths
    return [str(SIMULATED_FILE if path == SIMULATED else path) for path in paths]


def simulated_input(wildcards):
    paths = PLANS[wildcards.observation].observation.paths
    return [SIMULATED_FILE] if SIMULATED in paths else []


def by_part_size(base, per_gb):
    """A resource that follows the size of the raw data that a part covers."""
    return lambda wildcards, attempt: retried(
        base + per_gb * PLANS[wildcards.observation].part_gb, attempt
    )


def held_mb(plan):
    """The memory of an input that is read whole."""
    return 0 if plan.streams else 6000 * plan.size_gb


def ingest_memory_mb(wildcards, attempt):
    plan = PLANS[wildcards.observation]
    return retried(1000 + 250 * plan.threads + held_mb(plan), attempt)


def rereading(memory_mb):
    """The memory of a job that also reads the user's files again."""
    return lambda wildcards, attempt: memory_mb(wildcards, attempt) + retried(
        held_mb(PLANS[wildcards.observation]), attempt
    )


def position_to_extract(wildcards):
    return CONFIG.extract.at or sys.exit("config: extract.at is empty; give a position to extract")


def summary_minutes(wildcards, input, attempt):
    """The second look at a repeater reads the residuals of each field that holds it."""
    raw_gb = sum(plan.size_gb for plan in PLANS.values()) if USES_IMAGES else 0
    return growing(10 + 0.2 * raw_gb, per_input_gb=1)(wildcards, input, attempt)
