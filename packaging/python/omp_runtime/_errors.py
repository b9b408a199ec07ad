"""The exceptions of this package."""


class Error(RuntimeError):
    """Something that this package was asked to do cannot be done."""


class OtherRuntimeError(Error):
    """The process already uses another OpenMP runtime, which can no longer be replaced."""
