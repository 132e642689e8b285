"""Rate limits, counted across processes. None of them knows an IP address."""

from dataclasses import dataclass
from datetime import timedelta
from math import ceil

from django.db.models import F
from django.utils import timezone
from django.utils.crypto import salted_hmac

from annotation.models import Allowance


@dataclass(frozen=True)
class Rate:
    """`most` turns for each subject, in a period that starts with its first."""

    name: str
    most: int
    seconds: int

    def take(self, subject: str = "") -> int:
        """Returns 0, or else the seconds to wait. A refusal never lengthens the wait."""
        now = timezone.now()
        Allowance.objects.filter(ends_at__lte=now).delete()
        fresh = {"ends_at": now + timedelta(seconds=self.seconds)}
        allowance, _ = Allowance.objects.get_or_create(key=self._key(subject), defaults=fresh)
        if Allowance.objects.filter(pk=allowance.pk, used__lt=self.most).update(used=F("used") + 1):
            return 0
        return max(1, ceil((allowance.ends_at - now).total_seconds()))

    def give_back(self, subject: str = "") -> None:
        Allowance.objects.filter(key=self._key(subject), used__gt=0).update(used=F("used") - 1)

    def _key(self, subject: str) -> str:
        return salted_hmac(self.name, subject, algorithm="sha256").hexdigest()
