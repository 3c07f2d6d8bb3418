"""The format of a challenge's YAML file. An archive is a zip of that file and the files that it names.

docs/challenge-file.md describes each key. Paths are relative to the folder of files.
"""

import re
from datetime import datetime
from typing import Annotated, Literal

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

from heldout.common.records import YEARS
from heldout_scoring.errors import Fault, InvalidInput
from heldout_scoring.gold import Kind
from heldout_scoring.plan import Plan

FORMAT = 1
SPEC_NAME = "challenge.yaml"
MAX_DEPTH = 16
MAX_FAULTS = 20


def _year_first(time: object) -> object:
    """Other forms are ambiguous, and a bare number would be read as seconds since 1970."""
    if isinstance(time, str) and not re.match(r"\d{4}-", time):
        raise ValueError("write the time as 2027-03-01 09:00")
    return time


def _plausible(time: datetime) -> datetime:
    if time.year not in YEARS:
        raise ValueError(f"the year must be from {YEARS[0]} to {YEARS[-1]}")
    return time


Text = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
# One with no offset is in the challenge's time zone.
Time = Annotated[datetime, BeforeValidator(_year_first), AfterValidator(_plausible)]
Count = Annotated[int, Field(ge=0, lt=2**31)]


class Spec(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class SplitSpec(Spec):
    axis: Literal["column", "row"] = "column"
    live: list[Text]


class ScoringSpec(Spec):
    gold: Text
    kind: Kind | None = None
    threshold: float | None = None
    ignored_rows: tuple[Text, ...] = ()
    plan: Plan = Plan()
    split: SplitSpec | None = None
    # The rest is a version's history, which an export writes.
    version: Count = 1
    gold_name: Annotated[Text, Field(max_length=255)] = ""
    reason: Text = ""
    created: Time | None = None
    adopted: Time | None = None


class DataSpec(Spec):
    # A pattern, such as train/*.txt, adds each file that matches.
    file: Text
    name: Text = ""
    role: Text = ""
    description: Text = ""


class PredictionSpec(Spec):
    file_name: Annotated[Text, Field(max_length=255)] = ""
    # The scoring version whose template the file fills; the current one if not given.
    version: Count | None = None
    received: Time | None = None
    # What editions call it.
    id: Count | None = None


class BaselineSpec(PredictionSpec):
    name: Text = ""
    file: Text | None = None
    method: Text = ""
    seed: Count = 0


class EntrySpec(PredictionSpec):
    # A pattern adds each file that matches. With no team, each gets a team named after it.
    file: Text
    team: Text | None = None
    uploader: Text | None = None
    note: Text = ""
    withdrawn: Time | None = None
    final: bool = False
    failed: bool = False


class AllowanceSpec(Spec):
    team: Text
    extra_uploads: Count = 0
    closes: Time | None = None
    reason: Text
    granted: Time | None = None


class PhaseSpec(Spec):
    slug: Text
    title: Text
    opens: Time
    closes: Time | None = None
    feedback: Literal["blind", "guarded", "open", "practice"] = "blind"
    community: bool = False
    daily_quota: Count | None = None
    total_quota: Count | None = None
    ladder_step: float | None = None
    ladder_decimals: Count | None = None
    entries: list[EntrySpec] = []
    allowances: list[AllowanceSpec] = []


class WriteUpSpec(Spec):
    team: Text
    text: Text = ""
    code_url: Text = ""


class AuthorSpec(Spec):
    name: Annotated[Text, Field(max_length=200)]
    affiliation: Annotated[Text, Field(max_length=300)] = ""
    orcid: Annotated[Text, Field(max_length=19)] = ""
    # The person who can withdraw this name.
    username: Text | None = None


class MemberSpec(Spec):
    entry: Count
    baseline: bool = False
    uploads: Count = 1
    # The rest is what the edition froze of this entry.
    live_rank: Count | None = None
    history: list[tuple[Time, float]] = []
    write_up: Text = ""
    code_url: Text = ""
    authors: list[AuthorSpec] = []


class RecordSpec(Spec):
    challenge_title: Annotated[Text, Field(max_length=200)]
    task_title: Annotated[Text, Field(max_length=200)]
    phase_titles: dict[Text, Annotated[Text, Field(max_length=200)]]
    # The published names that are aliases.
    aliases: list[Text] = []
    # The method of the published tests, and whether an earlier import redid them.
    method: Text = ""
    tests_redone: bool = False


class EditionSpec(Spec):
    version: Count
    published: Time
    reason: Text = ""
    # By phase, then by the name that was published.
    boards: dict[Text, dict[Text, MemberSpec]]
    # Without it, as in an archive of 0.1, titles, authors and live ranks are taken as they stand.
    record: RecordSpec | None = None


class TaskSpec(ScoringSpec):
    slug: Text
    title: Text
    description: Text = ""
    unlisted_zero: bool = False
    secret_metrics: bool = False
    live_share: float = 0.5
    data: list[DataSpec] = []
    baselines: list[BaselineSpec] = []
    phases: list[PhaseSpec] = []
    write_ups: list[WriteUpSpec] = []
    publish: bool = False
    release_gold: bool = False
    other_versions: list[ScoringSpec] = []
    pending_version: Count | None = None
    plan_salt: Annotated[Text, Field(max_length=32)] = ""
    committed_plan: Text = ""
    editions: list[EditionSpec] = []
    gold_released: Time | None = None


class PageSpec(Spec):
    slug: Text
    title: Text
    body: Text
    participants_only: bool = False


class AnnouncementSpec(Spec):
    title: Text
    body: Text
    posted: Time | None = None


class TeamSpec(Spec):
    name: Text
    alias: Text = ""
    disqualification: Text = ""
    # For a consortium: by team name, whether it has accepted.
    consortium: dict[Text, bool] | None = None


class MembershipSpec(Spec):
    team: Text
    joined: Time
    left: Time | None = None


class PersonSpec(Spec):
    username: Text
    email: Text = ""
    full_name: Text = ""
    affiliation: Text = ""
    orcid: Text = ""
    organizer: bool = False
    status: Literal["pending", "approved", "rejected"] | None = None
    accepted_rules: Time | None = None
    named: bool = False
    memberships: list[MembershipSpec] = []


class AuditSpec(Spec):
    time: Time
    actor: Text = ""
    action: Text
    detail: Text = ""


class ChallengeSpec(Spec):
    format: Annotated[int, Field(ge=1, le=FORMAT)] = FORMAT
    slug: Text
    title: Text
    summary: Text = ""
    description: Text = ""
    rules: Text = ""
    forum_url: Text = ""
    visibility: Literal["draft", "public", "invitation"] = "draft"
    time_zone: Text = "UTC"
    requires_approval: bool = False
    simulated: bool = False
    pages: list[PageSpec] = []
    announcements: list[AnnouncementSpec] = []
    tasks: list[TaskSpec] = []
    teams: list[TeamSpec] = []
    people: list[PersonSpec] = []
    audit: list[AuditSpec] = []


class _TextLoader(yaml.CSafeLoader):
    """Leaves every value as text for the spec to convert, so that the ids 001 and NO survive."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }


def spec_read(source: bytes, *, aliases: bool) -> ChallengeSpec:
    """With `aliases`, a short file can stand for a huge one, so only the operator's files may have them."""
    try:
        _check_shape(source, aliases)
        return ChallengeSpec.model_validate(yaml.load(source, _TextLoader))
    except yaml.YAMLError as error:
        raise InvalidInput(Fault(f"The challenge file is not valid YAML: {error}")) from error
    except ValidationError as error:
        faults = [
            f"In the challenge file, at {'.'.join(map(str, fault['loc'])) or 'the top'}: {fault['msg']}."
            for fault in error.errors()[:MAX_FAULTS]
        ]
        raise InvalidInput(*faults) from error


def spec_write(spec: ChallengeSpec) -> bytes:
    fields = {"format": FORMAT} | spec.model_dump(mode="json", exclude_none=True)
    return yaml.dump(fields, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, encoding="utf-8")


def _check_shape(source: bytes, aliases: bool) -> None:
    depth = 0
    for event in yaml.parse(source, _TextLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise InvalidInput("The challenge file is nested too deeply.")
        if getattr(event, "tag", None) or (isinstance(event, yaml.AliasEvent) and not aliases):
            raise InvalidInput("The challenge file has a YAML tag or alias. Write the value out.")
