"""MOTChallenge's `seqinfo.ini`, which gives the rate and the length of a folder of frames."""

import configparser
import math
from pathlib import Path

from mots.errors import MotsError, first_line


def declared(sequence_folder: Path, key: str) -> float | None:
    """None without the file or the key. A value that cannot be read is an error: a default would skew the results."""
    if not (path := sequence_folder / "seqinfo.ini").is_file():
        return None
    parser = configparser.ConfigParser(inline_comment_prefixes=(";", "#"), interpolation=None)
    try:
        parser.read_string(path.read_text("utf-8-sig", "replace"), path.name)
        if not (text := parser["Sequence"].get(key, "").strip("\"'")):
            return None
        if not 0 < (value := float(text)) < math.inf:
            raise ValueError(f"{text} is no positive number")
    except (configparser.Error, KeyError, ValueError) as error:
        cause = "there is no [Sequence]" if isinstance(error, KeyError) else first_line(error)
        raise MotsError(f"Cannot read {key} in {path} ({cause}). Correct the file, or remove it.") from None
    return value
