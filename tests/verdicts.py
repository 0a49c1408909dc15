from taskmill.schemas.rejection import Reject


def verdict(check, *arguments):
    """What a gate or a proposer returns, or else the `Reject` that it raises."""
    try:
        return check(*arguments)
    except Reject as reject:
        return reject
