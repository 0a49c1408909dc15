"""Names for defined terms, as a company's handbook has them. One handbook uses no qualifier twice."""

import random
from collections.abc import Iterable

from taskmill.generators.common.english import title_case
from taskmill.generators.common.plain_names import identifier
from taskmill.schemas.rejection import Reject

_QUALIFIERS = {
    "population": "Reportable Qualifying Eligible Countable Recognised Assessable Admissible Accountable",
    "exception": "Exempt Restricted Suspended Deferred Segregated Reserved Withheld Quarantined Excepted",
    "large": "Major Large Material Substantial Significant Sizeable Notable Outsize",
    "class": "Priority Core Designated Programme Scheme Monitored Preferred Sponsored Managed Regular "
    "Approved Registered Certified Accredited Supported Featured Nominated Endorsed Mainstream Flagged",
    "entity": "Key Established Strategic Leading Anchor Principal Partner Premier Active Flagship Senior",
    "volume": "Rated Tracked Assessed Logged Measured Audited Declared Ranked Indexed Accrued Attested",
    "threshold": "Materiality Size Escalation Sampling Disclosure Screening Attention Notification",
    "ceiling": "Outlier Policy Statutory Upper Prudential",
    "base": "Gross Base Booked Headline Nominal Unadjusted",
    "margin": "Contribution Operating Direct",
    "less": "Net Retained Residual Adjusted",
    "plus": "Loaded Uplifted Augmented Inclusive",
    "weighted": "Weighted Normalised Equalised Rebased",
    "capped": "Capped Limited Allowable Trimmed",
    "adjustment": "Annual Contractual Central Agreed Special Supplementary Discretionary Corporate",
    "factor": "Complexity Risk Comparability Calibration",
    "commission": "Commission Quota Payout Attainment",
    "credited": "Credited Commissionable Compensable Attributed",
    "period": "Review Assessment Settlement Measurement",
    "group": "Management Planning Service Oversight",
}


class TermNames:
    """Hands out names that neither a field nor an earlier term has."""

    def __init__(self, rng: random.Random, fields: Iterable[str]) -> None:
        self._rng, self._fields = rng, set(fields)
        self._left = {use: qualifiers.split() for use, qualifiers in _QUALIFIERS.items()}

    def new(self, use: str, noun: str) -> str:
        """A qualifier that suits the term's use, before the noun: "Priority Order"."""
        left = self._left[use] or self._left["class"]
        while left:
            name = title_case(f"{left.pop(self._rng.randrange(len(left)))} {noun}")
            if identifier(name) not in self._fields:
                return name
        raise Reject("no name is left for a term")
