"""Rate limits. None of them knows an IP address."""

import time
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import timedelta
from math import ceil

from django.db.models import F
from django.utils import timezone
from django.utils.crypto import salted_hmac

from annotation.models import Allowance


@dataclass(frozen=True)
class Rate:
    """`most` turns for each subject, in a period that starts with its first. All processes count together."""

    name: str
    most: int
    seconds: int

    def take(self, subject: str = "") -> int:
        """Use one turn. Returns 0, or else the seconds to wait. A refusal never lengthens the wait."""
        now = timezone.now()
        Allowance.objects.filter(ends_at__lte=now).delete()
        ends_at = now + timedelta(seconds=self.seconds)
        allowance, _ = Allowance.objects.get_or_create(key=self._key(subject), defaults={"ends_at": ends_at})
        if allowance.ends_at > ends_at:  # The clock went back.
            allowance.ends_at = ends_at
            Allowance.objects.filter(pk=allowance.pk).update(ends_at=ends_at)
        if Allowance.objects.filter(pk=allowance.pk, used__lt=self.most).update(used=F("used") + 1):
            return 0
        return max(1, ceil((allowance.ends_at - now).total_seconds()))

    def give_back(self, subject: str = "") -> None:
        Allowance.objects.filter(key=self._key(subject), used__gt=0).update(used=F("used") - 1)

    def _key(self, subject: str) -> str:
        return salted_hmac(self.name, subject, algorithm="sha256").hexdigest()


class LocalRate:
    """`most` turns for each subject in a period, counted in this process alone, which costs a page no write."""

    def __init__(self, most: int, seconds: int) -> None:
        self.most, self.seconds = most, seconds
        self._began = 0.0
        self._used: Counter[Hashable] = Counter()

    def take(self, subject: Hashable) -> int:
        """Use one turn. Returns 0, or else the seconds to wait."""
        if not 0 <= (passed := time.time() - self._began) < self.seconds:
            self._began, self._used, passed = time.time(), Counter(), 0
        self._used[subject] += 1
        return ceil(self.seconds - passed) if self._used[subject] > self.most else 0
