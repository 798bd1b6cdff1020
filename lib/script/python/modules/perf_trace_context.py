"""The fields that all tracepoints share, from the `context` that a handler is given."""


def common_flags(context: int) -> int:
    return context & 0xff


def common_pc(context: int) -> int:
    """The preemption count."""
    return context >> 8


def common_lock_depth(context: int) -> int:
    """No kernel has had this field since 2.6.39."""
    return -1
