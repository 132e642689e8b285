"""Who takes a study, how they came, and how far they have got."""

import re
import secrets

from django.db import models
from django.db.models import Q
from django.utils import timezone

from annotation.engine.spec.recruit_settings import Recruit
from annotation.models.studies import Slot, Study, Version
from studytext.platforms import LINK, platform_choices

UNAMBIGUOUS = "ACDEFHJKLMNPRTUVWXY3479"
# A guest's id, or at least 24 hexadecimal digits, as a UUID and some platforms' ids have.
RANDOM_ID = re.compile(r"guest-[0-9a-f]{12}|(?=.*[a-f])([0-9a-f]-?){24,}", re.IGNORECASE)


def is_guessable(platform: str, platform_id: str) -> bool:
    """Whether another participant could know this id. A link takes any, such as a name or "participant001"."""
    return platform == LINK and not RANDOM_ID.fullmatch(platform_id)


def new_token() -> str:
    return secrets.token_hex(16)


def new_pseudonym() -> str:
    return f"p-{secrets.token_hex(6)}"


def new_code() -> str:
    """Make a completion code. It starts with a letter, so that no spreadsheet takes it for a number."""
    return "C" + "".join(secrets.choice(UNAMBIGUOUS) for _ in range(7))


class Recruitment(models.Model):
    """A study's offer on one platform. Its terms are those that it was launched with, whatever is loaded later."""

    class State(models.TextChoices):
        LAUNCHING = "launching"
        UNKNOWN = "unknown"  # The platform may or may not have launched it.
        FAILED = "failed"
        DRAFT = "draft"
        SCHEDULED = "scheduled"  # On the platform, which will publish it by itself.
        OPEN = "open"
        PAUSED = "paused"
        ENDED = "ended"  # By the platform, which opens it again when a place comes free.
        CLOSED = "closed"

    class Venue(models.TextChoices):
        LIVE = "live"
        SANDBOX = "sandbox"
        MARKETPLACE = "marketplace", "Rehearsal marketplace"

    # The platform has, or may have, promised its places to people.
    PROMISING = (State.LAUNCHING, State.UNKNOWN, State.SCHEDULED, State.OPEN, State.PAUSED, State.ENDED)

    study = models.ForeignKey(Study, models.CASCADE, related_name="recruitments")
    recruiter = models.CharField(max_length=12, choices=platform_choices)
    venue = models.CharField(max_length=12, choices=Venue, default=Venue.LIVE)
    token = models.CharField(max_length=32, unique=True, default=new_token)
    places = models.PositiveIntegerField(null=True, blank=True)  # Empty for as many as there are slots.
    state = models.CharField(max_length=12, choices=State, default=State.OPEN)
    rules = models.JSONField(default=dict, blank=True)  # The study file's [recruit], less its defaults.
    created_at = models.DateTimeField(default=timezone.now)
    erased_at = models.DateTimeField(null=True, blank=True)  # When its people's identities were erased.
    by_invitation = models.BooleanField(default=False)  # In a follow-up: a guessable id admits nobody by itself.

    # The rest is for platforms, and blank for a link.
    remote_id = models.CharField(max_length=100, blank=True)
    endpoint = models.CharField(max_length=500, blank=True)  # The origin of the API that it was launched through.
    address = models.CharField(max_length=500, blank=True)  # The entry URL that the platform has.
    reward = models.DecimalField(max_digits=12, decimal_places=2, null=True, blank=True)
    currency = models.CharField(max_length=3, blank=True)
    fees = models.DecimalField(max_digits=12, decimal_places=2, null=True, blank=True)
    eligibility = models.TextField(blank=True)
    terms_hash = models.CharField(max_length=16, blank=True)
    codes = models.JSONField(default=dict, blank=True)  # By ending, where the platform has completion codes.
    sent = models.JSONField(default=dict, blank=True)  # The draft as last sent, to tell what was changed there.
    group_id = models.CharField(max_length=100, blank=True)  # For a follow-up: the platform's list of who is due.
    screen_out = models.DecimalField(max_digits=12, decimal_places=2, default=0)  # What the platform pays for one.
    screen_outs = models.PositiveIntegerField(default=0)  # How many it pays for, before it pauses the listing.
    synced_at = models.DateTimeField(null=True, blank=True)
    problem = models.TextField(blank=True)  # Why the last launch or sync did not go through.

    def __str__(self) -> str:
        return f"{self.get_recruiter_display()} recruitment {self.pk}"

    @property
    def is_link(self) -> bool:
        return self.recruiter == LINK

    @property
    def admits(self) -> bool:
        """Whether people may start. A platform can still send someone just after a pause or a timeout."""
        if self.is_link:
            return self.state == self.State.OPEN
        return self.state not in (self.State.CLOSED, self.State.FAILED)

    @property
    def recruit(self) -> Recruit:
        return Recruit.model_validate(self.rules)


class Invitation(models.Model):
    """An entry link for one person. Its token does not give away the open link's."""

    recruitment = models.ForeignKey(Recruitment, models.CASCADE, related_name="invitations", db_index=False)
    token = models.CharField(max_length=32, unique=True, default=new_token)
    platform_id = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["recruitment", "platform_id"], name="one_invitation_each")]


class Participant(models.Model):
    """A person's id on a platform. Their answers refer to it only through an assignment."""

    platform = models.CharField(max_length=12, choices=platform_choices)
    platform_id = models.CharField(max_length=200)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["platform", "platform_id"], name="one_row_per_person")]

    def __str__(self) -> str:
        return f"{self.get_platform_display()} participant {self.pk}"

    @property
    def has_guessable_id(self) -> bool:
        return is_guessable(self.platform, self.platform_id)


class Consent(models.Model):
    """A consent page's words. A version cannot stand in for them, since its fixed phrases follow the release."""

    digest = models.CharField(max_length=64, primary_key=True)
    text = models.TextField()


class AssignmentQuerySet(models.QuerySet["Assignment"]):
    def completers(self) -> "AssignmentQuerySet":
        """The people who completed the study, excluded or not."""
        return self.filter(state=Assignment.State.COMPLETED).exclude(kind=Assignment.Kind.MODEL)


class Assignment(models.Model):
    """One attempt at a study, by a person or a model."""

    class Kind(models.TextChoices):
        HUMAN = "human"
        MODEL = "model"
        SIMULATED = "simulated"

    class State(models.TextChoices):
        ACTIVE = "active"
        COMPLETED = "completed"
        EXPIRED = "expired"
        RETURNED = "returned"
        SCREENED_OUT = "screened_out"
        SURPLUS = "surplus"
        VOIDED = "voided"
        WITHDRAWN = "withdrawn"
        MODEL_FAILED = "model_failed", "Model failed"
        REPORTED = "reported", "Reported a reply"

    HOLDING = (State.ACTIVE, State.COMPLETED)
    UNDER_WAY = (State.ACTIVE, State.EXPIRED)  # Someone whose hold has lapsed may still finish.
    COUNTABLE = (State.COMPLETED, State.SURPLUS)  # A surplus finisher counts as soon as their cell needs them.
    STOPPED = (State.MODEL_FAILED, State.REPORTED)  # A chat ended their study. They are paid as finishers.
    FINISHED = (State.COMPLETED, State.SURPLUS, State.VOIDED, State.SCREENED_OUT, *STOPPED)
    PAST_THE_END = 1_000_000_000  # A step that no study has.
    DEFERRED_FIELDS = ("screens",)  # It can be long, so `statements` does not read it for each page.

    study = models.ForeignKey(Study, models.PROTECT, related_name="assignments", db_index=False)
    version = models.ForeignKey(Version, models.PROTECT, related_name="assignments")
    recruitment = models.ForeignKey(
        Recruitment, models.PROTECT, null=True, blank=True, related_name="assignments", db_index=False
    )
    participant = models.ForeignKey(
        Participant, models.PROTECT, null=True, blank=True, related_name="assignments", db_index=False
    )
    # The slot that it counts towards. That is a later version's, once that version has inherited it.
    slot = models.ForeignKey(Slot, models.PROTECT, null=True, blank=True, related_name="assignments")
    # For a spare, who has no slot: the one whose screens they repeat. It follows versions as `slot` does.
    spare_for = models.ForeignKey(Slot, models.PROTECT, null=True, blank=True, related_name="spares")
    run = models.ForeignKey(
        "annotation.Run", models.PROTECT, null=True, blank=True, related_name="assignments", db_index=False
    )
    # In a follow-up, the same person's attempt at the study that it follows.
    earlier = models.ForeignKey("self", models.SET_NULL, null=True, blank=True, related_name="later")
    # They began a follow-up with only a guessable id, so this attempt can neither show nor erase their other waves.
    is_unverified = models.BooleanField(default=False)
    sample = models.PositiveIntegerField(null=True, blank=True)  # Which of a model's repeated samples.
    kind = models.CharField(max_length=12, choices=Kind, default=Kind.HUMAN)
    pseudonym = models.CharField(max_length=40, default=new_pseudonym)
    token = models.CharField(max_length=32, unique=True, default=new_token)
    code = models.CharField("completion code", max_length=16, default=new_code)
    state = models.CharField(max_length=12, choices=State, default=State.ACTIVE)

    # What a platform's entry URL said. They are only claims, until the platform lists the same person.
    submission_id = models.CharField(max_length=200, blank=True)
    listing_id = models.CharField(max_length=200, blank=True)
    submit_to = models.CharField(max_length=500, blank=True)  # The trusted address that their last form goes to.

    cell = models.TextField()
    arm = models.CharField(max_length=60, blank=True)
    screens = models.JSONField()
    step = models.PositiveIntegerField(default=0)  # The page that they are on: see `engine.flow.route`.
    answered = models.PositiveIntegerField(default=0)  # How many trials they have.
    shown_at = models.DateTimeField()  # When that page was first sent.
    reloads = models.PositiveIntegerField(default=0)  # Of that page.

    consent = models.ForeignKey(Consent, models.PROTECT, null=True, blank=True, related_name="+", db_index=False)
    started_at = models.DateTimeField()  # When they agreed to it.
    expires_at = models.DateTimeField(null=True, blank=True)
    finished_at = models.DateTimeField(null=True, blank=True)
    withdrawal_asked_at = models.DateTimeField(null=True, blank=True)  # By someone who gave their id, and no secret.
    withdrawn_from = models.CharField(max_length=12, choices=State, blank=True)  # The state before `withdrawn`.

    objects = AssignmentQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["participant", "study"], name="one_attempt_per_person"),
            models.UniqueConstraint(fields=["study", "pseudonym"], name="pseudonym_once_per_study"),
            models.UniqueConstraint(
                fields=["earlier", "study"], condition=Q(earlier__isnull=False), name="one_return_per_person"
            ),
            models.UniqueConstraint(
                fields=["slot"], condition=Q(state__in=["active", "completed"]), name="one_holder_per_slot"
            ),
        ]
        indexes = [
            models.Index(fields=["study", "state", "expires_at"], name="holds_by_expiry"),
            models.Index(fields=["recruitment", "state", "expires_at"], name="holds_by_recruitment"),
        ]

    def __str__(self) -> str:
        return self.pseudonym

    @property
    def was_screened_out(self) -> bool:
        """Whether they were screened out, even if they withdrew later. Their pay and their exit follow from it."""
        return self.State.SCREENED_OUT in (self.state, self.withdrawn_from)
