"""The kinds of personal data, and the marks by which a stand-in is known without the key."""

from enum import StrEnum

# No mailbox can be under .example, and the ITU gives +999 to no country.
STAND_IN_DOMAIN = "anonmail.example"
STAND_IN_COUNTRY = "999"


class Kind(StrEnum):
    EMAIL = "email"
    PHONE = "phone"
    NAME = "name"
    ADDRESS = "address"
    BIRTH_DATE = "birth date"
    NATIONAL_ID = "national id"
    CARD = "card number"
    IBAN = "IBAN"
    IP_ADDRESS = "IP address"

    def counted(self, number: int) -> str:
        """Such as "1 email" or "1,200 addresses"."""
        ending = "" if number == 1 else "es" if self.endswith("s") else "s"
        return f"{number:,} {self}{ending}"
