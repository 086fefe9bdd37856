"""Names that come from users and their models, made fit for another program's files."""


def printable(name: str) -> str:
    """With a space for each control character or undecodable byte, which XML forbids and spreadsheets act on."""
    return "".join(character if character.isprintable() else " " for character in name)
