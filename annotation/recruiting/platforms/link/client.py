from collections.abc import Callable, Sequence
from decimal import Decimal

from annotation.recruiting.platforms.interface import (
    Bonus,
    Estimate,
    Listing,
    Offer,
    PlatformClient,
    Refused,
    Submitted,
)

BY_HAND = "A link pays nobody. Download the payout file, pay from it, and mark it as paid."


class LinkClient(PlatformClient):
    def estimate(self, offer: Offer) -> Estimate:
        words = offer.eligibility.words
        return Estimate("", warnings=(f"A link cannot check the requirement to {words}.",) if words else ())

    def create(self, offer: Offer) -> Listing:
        return self.read(offer.token)

    def find(self, token: str) -> Listing:
        return self.read(token)

    def read(self, listing: str) -> Listing:
        return Listing(listing, "open")

    def pause(self, listing: str) -> None:
        """Do nothing, here and below: only the recruitment's own state changes."""

    def resume(self, listing: str, days: int) -> None:
        pass

    def close(self, listing: str) -> None:
        pass

    def extend(self, listing: str, total: int, days: int, screen_outs: int = 0) -> None:
        pass

    def submissions(self, listing: str) -> list[Submitted]:
        return []

    def approve(self, submission: str) -> None:
        raise Refused(BY_HAND)

    def reject(self, submission: str, reason: str, category: str) -> None:
        raise Refused(BY_HAND)

    def bonuses(self, submission: str) -> list[Decimal]:
        return []

    def prepare(self, listing: str, bonuses: Sequence[Bonus]) -> Callable[[], None]:
        raise Refused(BY_HAND)
