class Error(Exception):
    """The base of everything that Tegel raises."""


class ArgumentTypeError(Error, TypeError):
    """An argument that is missing or unknown, or has the wrong kind, dtype or rank."""


class ArgumentError(Error, ValueError):
    """A shape, stride, alignment or number that does not fit its use, or a read-only output."""


class LimitError(Error):
    """More threads, blocks or shared memory than the device allows."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation that the device cannot serve."""


class DeviceError(Error):
    """An array on the wrong device, or a failure in the driver."""


class KernelError(Error):
    """A fault inside a kernel."""


class CheckError(Error):
    """The checker found errors. The text is its report."""


class BuildError(Error):
    """The source could not be built. The text holds the compiler's messages."""


# By the Status in tegel/export/abi.hpp, from 1 on.
BY_STATUS = (
    ArgumentTypeError,
    ArgumentError,
    LimitError,
    OutOfMemoryError,
    DeviceError,
    KernelError,
    CheckError,
    Error,
)
