"""Model folders: a local one, or a download from the Hugging Face hub."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from mots.errors import MotsError, first_line

# Weights as safetensors only: other checkpoint formats are pickles, which can run code.
_PATTERNS = ["*.json", "*.safetensors"]


def _is_complete(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("*.safetensors"))


@cache
def model_folder(name: str) -> Path:
    """The folder of a model, given its path or its name on the hub. A cached model opens no connection."""
    if (folder := Path(name).expanduser()).is_dir():
        if not _is_complete(folder):
            raise MotsError(f"{folder} is not a model folder: it needs config.json and weights as .safetensors.")
        return folder
    from huggingface_hub import snapshot_download

    with suppress(OSError, ValueError):
        if _is_complete(folder := Path(snapshot_download(name, allow_patterns=_PATTERNS, local_files_only=True))):
            return folder
    advice = "Check the name and the network connection, or give the path of a folder that holds the model."
    try:
        folder = Path(snapshot_download(name, allow_patterns=_PATTERNS))
    except Exception as error:
        raise MotsError(f"Cannot download the model '{name}' ({first_line(error)[:120]}). {advice}") from error
    if not _is_complete(folder):
        raise MotsError(f"Cannot download the model '{name}': no config.json with .safetensors weights. {advice}")
    return folder
