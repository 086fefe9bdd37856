"""`mots refine`."""


def refine() -> None:
    """Improve any tracker's result offline, with the whole video."""
