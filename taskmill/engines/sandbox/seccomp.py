"""The sandbox's seccomp filter.

It refuses calls that escape the limits, outlive their process or add risk.
"""

import errno
import struct

# Each machine's audit code, and its column in the table below.
MACHINES = {"x86_64": (0xC000003E, 0), "aarch64": (0xC00000B7, 1)}

_REFUSED = {
    "shmget": (29, 194),
    "semget": (64, 190),
    "msgget": (68, 186),
    "mq_open": (240, 180),
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "perf_event_open": (298, 241),
    "memfd_create": (319, 279),
    "bpf": (321, 280),
    "userfaultfd": (323, 282),
    "io_uring_setup": (425, 425),
    "memfd_secret": (447, 447),
}
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER_FIELD, _MACHINE_FIELD = 0, 4
_FIRST_X32_CALL = 0x40000000
_ALLOW, _NO_SUCH_CALL = 0x7FFF0000, 0x00050000 | errno.ENOSYS


def program(machine: str) -> bytes:
    """The filter for a processor, as classic BPF.

    An instruction is an operation, how far to jump if true and if false, and an operand.
    """
    audit_code, column = MACHINES[machine]
    refuse = (_RETURN, 0, 0, _NO_SUCH_CALL)
    # Another instruction set of the same processor has other numbers, so all its calls are refused.
    steps = [(_LOAD, 0, 0, _MACHINE_FIELD), (_IF_EQUAL, 1, 0, audit_code), refuse]
    steps += [(_LOAD, 0, 0, _NUMBER_FIELD), (_IF_AT_LEAST, 0, 1, _FIRST_X32_CALL), refuse]
    for numbers in _REFUSED.values():
        steps += [(_IF_EQUAL, 0, 1, numbers[column]), refuse]
    steps.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(struct.pack("HBBI", *step) for step in steps)
