"""The sections of `study.toml` about who is recruited, and what they are paid."""

from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator, Field

from annotation.design.values import Amount, Section


class Pay(Section):
    currency: Annotated[str, Field(pattern=r"^[A-Za-z]{3}$"), AfterValidator(str.upper)] = "USD"
    base: Amount = Decimal(0)
    per_correct: Amount = Decimal(0)
    screen_out: Amount = Decimal(0)

    def format(self, amount: Decimal) -> str:
        sign = {"USD": "$", "GBP": "£", "EUR": "€"}.get(self.currency)
        return f"{sign}{amount:,.2f}" if sign else f"{amount:,.2f} {self.currency}"


class Recruit(Section):
    pass
