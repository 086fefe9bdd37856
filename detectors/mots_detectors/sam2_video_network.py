"""SAM 2's memory as three networks for the runtime, each of which works on any chosen cells of a frame.

They take the cells of `sam2_network.Encoder`. A place is a cell's column and row. A centre is the same point as x and y
from 0 to 1.
"""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from mots.runtime.inputs import Input, Varying
from mots.runtime.layers import load_pretrained
from mots_detectors.sam2_cells import CELL_PX
from mots_detectors.sam2_network import Decoder, linear_layer

_MAX_CELLS_PER_SIDE = 1024


def _frequencies(count: int) -> Tensor:
    return 10_000 ** -(torch.arange(count) / count)


def _sine_codes(centres: Tensor, frequencies: Tensor) -> Tensor:
    phases = (2 * torch.pi * centres.flip(-1))[..., None] * frequencies
    return torch.stack([phases.sin(), phases.cos()], dim=-1).flatten(2)


def _encoder_offset(sam: Any) -> Tensor:
    """What the encoder adds to each cell for decoding without a memory."""
    return (sam.no_memory_embedding + sam.prompt_encoder.no_mask_embed.weight).detach().flatten()


class _Attention(nn.Module):
    """SAM 2's rotary attention, which has one head. Its value projection is moved behind the weighted sum, where it
    merges with the output projection: the sum then runs over the memory's 64 channels and not over 256."""

    def __init__(self, stock: Any) -> None:
        super().__init__()
        # Rotation pairs up neighbouring channels. Reordered into two halves, they turn without being shuffled.
        order = torch.arange(stock.internal_dim).view(-1, 2).T.flatten()
        self.query = linear_layer(stock.q_proj.weight[order] * stock.scaling, stock.q_proj.bias[order] * stock.scaling)
        self.key = linear_layer(stock.k_proj.weight[order], stock.k_proj.bias[order])
        self.output = linear_layer(stock.o_proj.weight @ stock.v_proj.weight, stock.o_proj(stock.v_proj.bias))

    def forward(self, queries: Tensor, keys: Tensor, values: Tensor, query_turns: Tensor, key_turns: Tensor) -> Tensor:
        queries, keys = _turned(self.query(queries), query_turns), _turned(self.key(keys), key_turns)
        return self.output((queries @ keys.transpose(1, 2)).softmax(-1) @ values)


def _turned(vectors: Tensor, turns: Tensor) -> Tensor:
    (real, imaginary), (cos, sin) = vectors.chunk(2, dim=-1), turns.chunk(2, dim=-1)
    return torch.cat([real * cos - imaginary * sin, imaginary * cos + real * sin], dim=-1)


class MemoryReader(nn.Module):
    """Some cells of a frame and what is remembered of an object, to those cells made ready for decoding that object.

    Remembered cells have a slot each: -1 for the prompt, 0 for the latest frame, 1 for the one before. A pointer sums
    up the object in one frame, and has an age in frames.
    """

    def __init__(self, weights: Path) -> None:
        super().__init__()
        sam = load_pretrained("Sam2VideoModel", weights)
        self.width, self.memory_width = sam.hidden_dim, sam.mem_dim
        self.layers, self.norm = sam.memory_attention.layers, sam.memory_attention.layer_norm
        for layer in self.layers:
            layer.self_attn, layer.cross_attn_image = _Attention(layer.self_attn), _Attention(layer.cross_attn_image)
        self.offset = nn.Buffer(_encoder_offset(sam))
        self.no_mask = nn.Buffer(sam.prompt_encoder.no_mask_embed.weight.detach())
        self.slot_codes = nn.Buffer(sam.memory_temporal_positional_encoding.detach().flatten(1).roll(1, 0))
        self.cell_frequencies = nn.Buffer(_frequencies(self.width // 4))
        self.memory_frequencies = nn.Buffer(_frequencies(self.memory_width // 4))
        self.age_frequencies = nn.Buffer(
            _frequencies(self.width // 4).repeat_interleave(2) / (sam.config.max_object_pointers_in_encoder - 1)
        )
        self.age_projection = sam.temporal_positional_encoding_projection_layer
        # A table, because half precision is too coarse for a phase.
        phases = torch.arange(_MAX_CELLS_PER_SIDE)[:, None] * sam.memory_attention.rotary_emb.inv_freq
        self.cos, self.sin = nn.Buffer(phases.cos()), nn.Buffer(phases.sin())

    def inputs(self) -> list[Input]:
        cells, remembered, pointers = Varying(24), Varying(40), Varying(3)
        return [
            *(Input(1, cells, 4 * self.width), Input(1, cells, 2, dtype=torch.int64), Input(1, cells, 2)),
            *(Input(1, remembered, self.memory_width), Input(1, remembered, 2, dtype=torch.int64)),
            *(Input(1, remembered, 2), Input(1, remembered, dtype=torch.int64)),
            *(Input(1, pointers, self.width), Input(1, pointers)),
        ]

    def _turns(self, places: Tensor) -> Tensor:
        places = places.clamp(0, _MAX_CELLS_PER_SIDE - 1)
        return torch.cat([functional.embedding(places, table).flatten(2) for table in (self.cos, self.sin)], dim=-1)

    def forward(
        self,
        features: Tensor,
        places: Tensor,
        centres: Tensor,
        memory: Tensor,
        memory_places: Tensor,
        memory_centres: Tensor,
        slots: Tensor,
        pointers: Tensor,
        ages: Tensor,
    ) -> tuple[Tensor, ...]:
        cells, details = features.split([self.width, 3 * self.width], dim=2)
        cells = cells - self.offset + 0.1 * _sine_codes(centres, self.cell_frequencies)
        codes = _sine_codes(memory_centres, self.memory_frequencies) + functional.embedding(slots + 1, self.slot_codes)
        phases = ages[..., None] * self.age_frequencies
        age_codes = self.age_projection(torch.cat([phases.sin(), phases.cos()], dim=-1))
        pieces = pointers.reshape(1, -1, self.width // self.memory_width, self.memory_width)
        keys = torch.cat([memory + codes, (pieces + age_codes[:, :, None]).flatten(1, 2)], dim=1)
        values = torch.cat([memory, pieces.flatten(1, 2)], dim=1)
        # Pointers are not rotated, which is the same as lying at the origin.
        origins = torch.zeros_like(pieces.flatten(1, 2)[..., :2], dtype=memory_places.dtype)
        turns, key_turns = self._turns(places), self._turns(torch.cat([memory_places, origins], dim=1))
        for layer in self.layers:
            normed = layer.layer_norm1(cells)
            cells = cells + layer.self_attn(normed, normed, normed, turns, turns)
            cells = cells + layer.cross_attn_image(layer.layer_norm2(cells), keys, values, turns, key_turns)
            cells = cells + layer.linear2(layer.activation(layer.linear1(layer.layer_norm3(cells))))
        return (torch.cat([self.norm(cells) + self.no_mask, details], dim=2),)


class ObjectDecoder(Decoder):
    """Cells, their centres and some clicks, to SAM's four proposals and the logit that the object is there at all.

    A proposal is 16 logits for each cell, its predicted IoU and its pointer. A click's label is 1 on the object,
    0 off it, 2 and 3 at a box's corners, and -1 for no click.
    """

    def __init__(self, weights: Path) -> None:
        super().__init__(weights)
        sam = load_pretrained("Sam2VideoModel", weights)
        self.presence_head, self.pointer_head = sam.mask_decoder.pred_obj_score_head, sam.object_pointer_proj
        self.label_tokens = nn.Buffer(torch.cat([self.padding_token, sam.prompt_encoder.point_embed.weight.detach()]))

    def inputs(self) -> list[Input]:
        cells, clicks = Varying(24), Varying(3)
        labels = Input(1, clicks, dtype=torch.int64)
        return [Input(1, cells, 4 * self.width), Input(1, cells, 2), Input(1, clicks, 2), labels]

    def forward(  # type: ignore[override]
        self, features: Tensor, centres: Tensor, clicks: Tensor, labels: Tensor
    ) -> tuple[Tensor, ...]:
        width = self.width
        cells, middle, fine = features.split([width, width, 2 * width], dim=2)
        prompts = self._position_codes(clicks) * (labels >= 0)[..., None]
        tokens = torch.cat([self.output_tokens[None], prompts + functional.embedding(labels + 1, self.label_tokens)], 1)
        as_maps = (cells.transpose(1, 2), self._position_codes(centres).transpose(1, 2))
        tokens, cells = (part[:, 0] for part in self.transformer(tokens[:, None], *as_maps, None))
        pixels = (self.to_middle(cells) + middle).reshape(1, -1, width // 4)
        pixels = self.to_fine(functional.gelu(self.norm(pixels))) + fine.reshape(1, -1, width // 2)
        kernels = torch.stack([head(tokens[:, 2 + i]) for i, head in enumerate(self.mask_heads)], dim=1)
        logits = kernels @ functional.gelu(pixels).reshape(1, -1, width // 8).transpose(1, 2)
        pointers = self.pointer_head(tokens[:, 2 : 2 + len(self.mask_heads)])
        return logits, self.quality_head(tokens[:, 1]), pointers, self.presence_head(tokens[:, 0])


class MemoryEncoder(nn.Module):
    """A window's rows x columns x features and the mask's logits for each of its pixels, to cells x memory channels."""

    def __init__(self, weights: Path) -> None:
        super().__init__()
        sam = load_pretrained("Sam2VideoModel", weights)
        self.width, self.stock = sam.hidden_dim, sam.memory_encoder
        self.scale, self.bias = sam.config.sigmoid_scale_for_mem_enc, sam.config.sigmoid_bias_for_mem_enc
        self.offset = nn.Buffer(_encoder_offset(sam))

    def inputs(self) -> list[Input]:
        cells = Input(1, Varying(6), Varying(10), 4 * self.width)
        return [cells, Input(1, Varying(6 * CELL_PX), Varying(10 * CELL_PX))]

    def forward(self, features: Tensor, logits: Tensor) -> tuple[Tensor, ...]:
        cells = self.stock.feature_projection((features[..., : self.width] - self.offset).permute(0, 3, 1, 2))
        mask = self.stock.mask_downsampler(logits[:, None].sigmoid() * self.scale + self.bias)
        return (self.stock.projection(self.stock.memory_fuser(cells + mask)).flatten(2).transpose(1, 2),)
