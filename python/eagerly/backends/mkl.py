"""Intel's MKL, which Eagerly is not built with."""


def is_available() -> bool:
    return False
