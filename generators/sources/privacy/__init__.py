"""Replaces personal values in a recipe's sources with stand-ins, and checks that none is left."""

from taskmill.generators.sources.privacy.check import check_personal_data, propose_privacy

__all__ = ["check_personal_data", "propose_privacy"]
