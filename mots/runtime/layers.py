"""Pieces that every network's torch module shares."""

import logging
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mots.errors import MotsError, first_line

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
_EXPECTED_NOTICES = (
    "LOAD REPORT",  # of unused weights, as of SAM 2's memory, and of missing ones, which we refuse ourselves
    "type `sam2_video` to instantiate a model of type `sam2`",
    "`memory_attention_rope_theta` is deprecated",  # a key in SAM 2's published config
)


class Normalise(nn.Module):
    """N x H x W x 3 bytes to N x 3 x H x W floats. Inside the network, so that only bytes travel to the device."""

    def __init__(self, mean: tuple[float, ...] = IMAGENET_MEAN, std: tuple[float, ...] = IMAGENET_STD) -> None:
        super().__init__()
        self.mean = nn.Buffer(255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.std = nn.Buffer(255 * torch.tensor(std).view(1, 3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        return (images.permute(0, 3, 1, 2).float() - self.mean) / self.std


def _is_news(record: logging.LogRecord) -> bool:
    return not any(text in record.getMessage() for text in _EXPECTED_NOTICES)


def load_pretrained(class_name: str, folder: Path, **options: Any) -> Any:
    """A transformers model, from safetensors only, and only if the checkpoint has all its weights."""
    import transformers
    from transformers.utils.logging import set_tqdm_hook

    handlers = logging.getLogger("transformers").handlers.copy()
    for handler in handlers:
        handler.addFilter(_is_news)
    hook = set_tqdm_hook(lambda bar, arguments, keywords: bar(*arguments, **keywords | {"disable": True}))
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
        for handler in handlers:
            handler.removeFilter(_is_news)
        set_tqdm_hook(hook)
    if missing := sorted(report["missing_keys"]):
        raise MotsError(f"{folder} is not a {class_name}: it lacks {len(missing)} weights, such as {missing[0]}.")
    return model
