"""Pieces that every network's torch module shares."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mots.errors import MotsError, first_line

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class Normalise(nn.Module):
    """N x H x W x 3 bytes to N x 3 x H x W floats. Inside the network, so that only bytes travel to the device."""

    def __init__(self, mean: tuple[float, ...] = IMAGENET_MEAN, std: tuple[float, ...] = IMAGENET_STD) -> None:
        super().__init__()
        self.mean = nn.Buffer(255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.std = nn.Buffer(255 * torch.tensor(std).view(1, 3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        return (images.permute(0, 3, 1, 2).float() - self.mean) / self.std


def load_pretrained(class_name: str, folder: Path, **options: Any) -> Any:
    """A transformers model, quietly, from safetensors only, and only if the checkpoint has all its weights."""
    import transformers
    from transformers.utils import logging

    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        model, report = getattr(transformers, class_name).from_pretrained(
            folder,
            use_safetensors=True,
            trust_remote_code=False,
            dtype=torch.float32,
            output_loading_info=True,
            **options,
        )
    except Exception as error:
        raise MotsError(f"{folder} cannot be loaded as {class_name}: {first_line(error)}") from error
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
    if missing := sorted(report["missing_keys"]):
        raise MotsError(f"{folder} is not a {class_name}: it lacks {len(missing)} weights, such as {missing[0]}.")
    return model
