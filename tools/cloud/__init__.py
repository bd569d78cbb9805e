"""`cloud`: what runs in AWS, and how it is doing."""

from functools import partial
from typing import Literal

from pydantic import Field

from config.settings import REGION, Settings
from tools.base import Arg, Args, Context, Spec, Tool
from tools.cloud.client import Aws, Region, explain
from tools.cloud.health import health
from tools.cloud.inventory import HEALTH_WORDS, inventory
from tools.cloud.kinds import DATABASE, KINDS, Listing, list_resources
from tools.cues import Intent, Name, Shape, Weight, words
from tools.observation import Observation, failure
from tools.phrases import series


class CloudArgs(Args):
    check: Literal["inventory", "health"] = "inventory"
    kind: Literal["ec2", "rds", "database"] | None = Field(
        None, description="database: RDS, and EC2 instances tagged as one"
    )
    region: Arg | None = Field(None, description="Default: every configured region")
    id: Arg | None = Field(None, description="An id, Name tag or address")


_CUES = words("aws cloud instance inventory")
INTENTS = (
    Intent(
        {"check": "inventory"},
        "List the matching resources first.",
        cues=_CUES,
        hints=(*HEALTH_WORDS, *words("running stopped many list region server")),
        slots={"kind": "resource kind", "region": "region"},
    ),
    Intent(
        {"check": "health"},
        "Read the instance's health.",
        cues=_CUES,
        hints=(*HEALTH_WORDS, *words("running stopped region server")),
        slots={"kind": "resource kind", "region": "region", "id": "resource"},
        needs=("id",),
    ),
)
SHAPES = (
    Shape("region", rf"\b({REGION})\b", Weight.SURE),
    Shape("resource", r"\b(i-[0-9a-f]{8,17})\b", Weight.SURE),
    Shape("resource", r"(?<![\w.])(\d{1,3}(?:\.\d{1,3}){3})(?![\w]|\.\d)", Weight.LIKELY),
    Shape("resource", r"(?<![\w/.@-])([a-z][a-z\d]*(?:-[a-z\d]+)+)(?![\w/-])", Weight.LIKELY),
)
_DATABASE_WORDS = words("db database_server db_server database_instance db_instance")


def build(settings: Settings) -> Tool | None:
    if settings.cloud is None:
        return None
    regions = settings.cloud.regions
    where = f" in {series(regions, 5)}" if regions else ""
    spec = Spec(
        name="cloud",
        description=f"AWS EC2 and RDS{where}. inventory: ids, states and counts. "
        "health: state, status checks and CPU.",
        summary=f"EC2 and RDS instances{where}",
        args=CloudArgs,
        intents=INTENTS,
        names=(
            *(Name("resource kind", kind.name, kind.aliases) for kind in KINDS.values()),
            Name("resource kind", DATABASE, _DATABASE_WORDS),
            *(Name("region", region) for region in regions),
        ),
        shapes=SHAPES,
    )
    return Tool(spec, partial(run, Aws(settings.budget.seconds_per_call), regions))


def run(aws: Aws, configured: tuple[str, ...], args: CloudArgs, context: Context) -> Observation:
    names = _regions(aws, configured, args.region)
    if isinstance(names, Observation):
        return names
    regions = {name: Region(aws, name, context) for name in names}
    listing = list_resources(list(regions.values()), args.kind, args.id)
    services = [args.kind] if args.kind in KINDS else list(KINDS)
    source = f"AWS {series([str(s).upper() for s in services])} in {series(names)}"
    if not listing.read:
        error = next(iter(listing.failed.values()))
        reasons = series(list(dict.fromkeys(map(str, listing.failed.values()))), 3)
        return failure(error.status, source, source, reasons, error.remedy)
    if not listing.found:
        result = _nothing(listing, source, args)
    elif args.check == "health":
        result = health(listing, source, regions)
    else:
        asked = args.model_dump(include={"kind", "region", "id"}, exclude_none=True)
        result = inventory(listing, source, asked)
    gaps = (*listing.gaps, *result.gaps)
    finding = result.finding
    if listing.failed:
        finding += f" Could not read {series(list(listing.failed), 6)}."
    status = "partial" if gaps else result.status
    return result.model_copy(update={"status": status, "finding": finding, "gaps": gaps})


def _regions(aws: Aws, configured: tuple[str, ...], asked: str | None) -> list[str] | Observation:
    from botocore.exceptions import BotoCoreError

    try:
        allowed = list(configured) or list(filter(None, [aws.default_region()]))
    except BotoCoreError as error:
        failed = explain(error)
        return failure(failed.status, "AWS", "AWS", str(failed), failed.remedy)
    if not allowed:
        return failure("error", "settings", "AWS", "no region is set", "Set cloud.regions.")
    if asked is None:
        return allowed
    if asked.lower() in allowed:
        return [asked.lower()]
    remedy = f"I can read {series(allowed)}."
    return failure("denied", "settings", f"region {asked}", "it is not in cloud.regions", remedy)


def _nothing(listing: Listing, source: str, args: CloudArgs) -> Observation:
    if args.kind == DATABASE and not args.id and not listing.failed:
        nouns = "RDS instance, and no EC2 instance tagged as a database,"
    elif listing.failed:
        nouns = "matching instance among those that could be read"
    else:
        nouns = series(list({KINDS[kind].noun: None for kind, _ in listing.read}), last="or")
    called = f" called {args.id}" if args.id else ""
    finding = f"There is no {nouns}{called} in {listing.regions}."
    return Observation(status="not_found", source=source, finding=finding)
