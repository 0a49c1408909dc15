"""The base class of the pieces that a task is assembled from: clauses, aggregations and edits."""

from typing import ClassVar


class Piece:
    """A building block of a task, written three times: in Python (the oracle), in bash and in English.

    Stored skeletons are hashed from each piece's `stored_name`. That is the name of its class, unless the
    class gives another: `class TopGroup(Aggregation, stored_as="Leader")`.
    """

    stored_name: ClassVar[str]
    pro = False  # only the pro tier uses it

    def __init_subclass__(cls, stored_as: str = "") -> None:
        cls.stored_name = stored_as or cls.__name__

    @property
    def shape(self) -> object:
        """What the piece adds to a task's skeleton: its structure as JSON, with no field name or value."""
        return self.stored_name
