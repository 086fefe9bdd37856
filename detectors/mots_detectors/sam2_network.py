"""SAM 2 as two networks for the runtime: an encoder for frames of any shape, and a decoder for any set of cells.

A cell is one of the encoder's 16 x 16 pixel patches. Apart from attention, the decoder treats each cell alone (its
two transposed convolutions split a cell into 2 x 2 and then 4 x 4 pixels). So the encoder packs all that the
decoder needs of a cell into one vector, and the decoder can run on just the cells around a box.
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from mots.errors import MotsError
from mots.runtime.inputs import FRAME, Input, Varying
from mots.runtime.layers import Normalise, load_pretrained

_BLEND_SHARPNESS = 10
_MAX_BLOCKS = 24  # base-plus


def _split_cells(features: Tensor, levels: int) -> Tensor:
    """N x H x W x C to N x H/2^levels x W/2^levels x 4^levels C, nested as repeated 2 x 2 upsampling leaves it."""
    for _ in range(levels):
        count, height, width, channels = features.shape
        blocks = features.reshape(count, height // 2, 2, width // 2, 2 * channels)
        features = blocks.transpose(2, 3).flatten(3)
    return features


def _pointwise(*convolutions: nn.Conv2d) -> nn.Linear:
    """One linear layer equal to these 1 x 1 convolutions in turn."""
    weight, bias = torch.eye(convolutions[0].in_channels), torch.zeros(convolutions[0].in_channels)
    for convolution in convolutions:
        assert convolution.bias is not None
        weight, bias = convolution.weight.flatten(1) @ weight, convolution.weight.flatten(1) @ bias + convolution.bias
    return linear_layer(weight, bias)


def _upsampling(convolution: nn.ConvTranspose2d) -> nn.Linear:
    """A 2 x 2 transposed convolution as a linear layer from one pixel to its four."""
    assert convolution.bias is not None
    return linear_layer(convolution.weight.permute(2, 3, 1, 0).flatten(0, 2), convolution.bias.repeat(4))


def linear_layer(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": bias})
    return layer


def _through_block(block: Any, features: Tensor) -> Tensor:
    """Equals `block(features)`, whose padding by remainders takes torch a minute to export and has no OpenVINO form."""
    normed = block.layer_norm1(features)
    if block.query_stride:  # a stage's first block, which widens the map and halves its sides
        features = _pooled(block.proj(normed), block.query_stride)
    attended = _in_windows(block.attn, normed, block.window_size) if block.window_size else _attend(block.attn, normed)
    features = features + attended[:, : features.shape[1], : features.shape[2]]
    return features + block.mlp(block.layer_norm2(features))


def _in_windows(attention: nn.Module, features: Tensor, side: int) -> Tensor:
    """Attention within squares of `side` cells. The map is padded to whole squares, and comes back with the padding."""
    count, height, width, channels = features.shape
    rows, columns = (height + side - 1) // side, (width + side - 1) // side
    padded = functional.pad(features, (0, 0, 0, columns * side - width, 0, rows * side - height))
    windows = padded.reshape(count, rows, side, columns, side, channels).transpose(2, 3)
    attended = _attend(attention, windows.reshape(count * rows * columns, side, side, channels))
    _, side, _, channels = attended.shape
    by_row = attended.reshape(count, rows, columns, side, side, channels).transpose(2, 3)
    return by_row.reshape(count, rows * side, columns * side, channels)


def _attend(attention: Any, features: Tensor) -> Tensor:
    """Equals `attention(features)`, whose way of parting queries, keys and values costs OpenVINO a tenth more time."""
    (count, height, width, _), heads = features.shape, attention.num_attention_heads
    packed = attention.qkv(features).reshape(count, height * width, 3, heads, -1)
    queries, keys, values = (part.squeeze(2) for part in packed.chunk(3, dim=2))
    if attention.query_stride:
        pooled = _pooled(queries.reshape(count, height, width, -1), attention.query_stride)
        _, height, width, _ = pooled.shape
        queries = pooled.reshape(count, height * width, heads, -1)
    attended = functional.scaled_dot_product_attention(*(part.transpose(1, 2) for part in (queries, keys, values)))
    return attention.proj(attended.transpose(1, 2).reshape(count, height, width, -1))


def _pooled(features: Tensor, stride: list[int]) -> Tensor:
    return functional.max_pool2d(features.permute(0, 3, 1, 2), stride).permute(0, 2, 3, 1)


class Encoder(nn.Module):
    """N x H x W x 3 bytes, with sides that are multiples of 32, to N x cells x features."""

    def __init__(self, weights: Path) -> None:
        super().__init__()
        sam = load_pretrained("Sam2Model", weights)
        self.normalise = Normalise()
        hiera = sam.vision_encoder.backbone
        if sum(hiera.config.blocks_per_stage) > _MAX_BLOCKS:
            raise MotsError(
                "SAM 2 large gives wrong masks on frames that are not square. Use tiny, small or base-plus."
            )
        self.patches, self.blocks, self.stage_ends = hiera.patch_embed, hiera.blocks, hiera.stage_ends
        self.background_codes = nn.Buffer(hiera.pos_embed.detach()[0])
        self.window_codes = nn.Buffer(hiera.pos_embed_window.detach()[0])
        coarsest, coarse, middle, fine = sam.vision_encoder.neck.convs
        self.coarsest, self.coarse = _pointwise(coarsest), _pointwise(coarse)
        # The neck widens the fine maps to 256 channels only for the decoder to narrow them again.
        self.middle = _pointwise(middle, sam.mask_decoder.conv_s1)
        self.fine = _pointwise(fine, sam.mask_decoder.conv_s0)
        self.offset = nn.Buffer((sam.no_memory_embedding + sam.prompt_encoder.no_mask_embed.weight).detach().flatten())

    def inputs(self) -> list[Input]:
        return [FRAME]

    def _position_codes(self, height: int, width: int) -> Tensor:
        # Bicubic resizing as two small matrices: OpenVINO takes seconds to fold the resizing itself into a constant.
        side, window = self.background_codes.shape[-1], self.window_codes.shape[-1]
        identity = torch.eye(side, device=self.window_codes.device)[None, None]
        down, across = (functional.interpolate(identity, (n, side), mode="bicubic")[0, 0] for n in (height, width))
        codes = down @ self.background_codes @ across.T + self.window_codes.tile(height // window, width // window)
        return codes.permute(1, 2, 0)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        features, stages = self.patches(self.normalise(images)), []
        features = features + self._position_codes(features.shape[1], features.shape[2])
        for index, block in enumerate(self.blocks):
            features = _through_block(block, features)
            if index in self.stage_ends:
                stages.append(features)
        fine, middle, coarse, coarsest = stages
        from_above = functional.interpolate(self.coarsest(coarsest).permute(0, 3, 1, 2), scale_factor=2.0)
        cells = self.coarse(coarse) + from_above.permute(0, 2, 3, 1) + self.offset
        parts = (cells, _split_cells(self.middle(middle), 1), _split_cells(self.fine(fine), 2))
        return (torch.cat(parts, dim=3).flatten(1, 2),)


class Decoder(nn.Module):
    """For each box: its cells' features and centres and its two corners (x and y from 0 to 1) to its mask's
    logits, as boxes x cells x 16 pixels."""

    def __init__(self, weights: Path) -> None:
        super().__init__()
        sam = load_pretrained("Sam2Model", weights)
        decoder, prompts = sam.mask_decoder, sam.prompt_encoder
        self.width = decoder.hidden_size
        self.transformer = decoder.transformer
        self.mask_heads, self.quality_head = decoder.output_hypernetworks_mlps, decoder.iou_prediction_head
        self.to_middle, self.to_fine = _upsampling(decoder.upscale_conv1), _upsampling(decoder.upscale_conv2)
        self.norm = nn.LayerNorm(self.width // 4, eps=decoder.upscale_layer_norm.eps)
        self.norm.load_state_dict(decoder.upscale_layer_norm.state_dict())
        outputs = (decoder.obj_score_token.weight, decoder.iou_token.weight, decoder.mask_tokens.weight)
        self.output_tokens = nn.Buffer(torch.cat(outputs).detach())
        self.corner_tokens = nn.Buffer(prompts.point_embed.weight[2:].detach())
        self.padding_token = nn.Buffer(prompts.not_a_point_embed.weight.detach())
        self.frequencies = nn.Buffer(2 * torch.pi * prompts.shared_embedding.positional_embedding)

    def inputs(self) -> list[Input]:
        boxes, cells = Varying(3), Varying(24)
        return [Input(boxes, cells, 4 * self.width), Input(boxes, cells, 2), Input(boxes, 2, 2)]

    def _position_codes(self, points: Tensor) -> Tensor:
        # No matrix product here: it would run in half precision, which is too coarse for a phase.
        centred = 2 * points - 1
        phases = centred[..., :1] * self.frequencies[0] + centred[..., 1:] * self.frequencies[1]
        return torch.cat([phases.sin(), phases.cos()], dim=-1)

    def forward(self, features: Tensor, centres: Tensor, corners: Tensor) -> tuple[Tensor, ...]:
        count, width = features.shape[0], self.width
        cells, middle, fine = features.split([width, width, 2 * width], dim=2)
        tokens = torch.cat(
            [
                self.output_tokens.expand(count, -1, -1),
                self._position_codes(corners) + self.corner_tokens,
                self.padding_token.expand(count, -1, -1),
            ],
            dim=1,
        )
        as_maps = (cells.transpose(1, 2), self._position_codes(centres).transpose(1, 2))
        tokens, cells = self.transformer(tokens[:, None], *as_maps, None)
        pixels = (self.to_middle(cells[:, 0]) + middle).reshape(count, -1, width // 4)
        pixels = self.to_fine(functional.gelu(self.norm(pixels))) + fine.reshape(count, -1, width // 2)
        pixels = functional.gelu(pixels).reshape(count, -1, width // 8)
        kernels = torch.stack([head(tokens[:, 0, 2 + i]) for i, head in enumerate(self.mask_heads)], dim=2)
        # SAM proposes four masks. Blending them by predicted quality is as accurate as choosing, and cannot flicker.
        blend = (_BLEND_SHARPNESS * self.quality_head(tokens[:, 0, 1])).softmax(-1)
        return ((pixels @ (kernels @ blend[..., None])).reshape(count, -1, 16),)
