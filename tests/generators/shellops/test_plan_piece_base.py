from taskmill.generators.shellops.plan_piece_base import Piece


def subclasses(base):
    """At any depth. Importing the package has defined them all."""
    return [found for child in base.__subclasses__() for found in (child, *subclasses(child))]


def test_released_pieces_keep_their_stored_names():
    """Skeletons are hashed from these, so a class that is renamed needs `stored_as`."""
    released = (
        "Count Total Mean Median Spread Distinct Share Leader Best Only "
        "OneOf StartsWith Bound Mentions Broken AboveAverage Latest Except Through Orphaned Having Against "
        "Delete Gather MakeExecutable Stamp Rename Set Raise Reconcile Rekey DropLines Report"
    )
    assert set(released.split()) <= {piece.stored_name for piece in subclasses(Piece)}
