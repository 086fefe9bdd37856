"""DETR as three networks for the runtime, so that each can have its own precision."""

from pathlib import Path

import torch
from torch import Tensor, nn

from mots.runtime.inputs import FRAME, Input, Varying
from mots.runtime.layers import Normalise, load_pretrained


class DetrBackbone(nn.Module):
    """N x H x W x 3 bytes to N x features x rows x columns."""

    def __init__(self, weights: Path) -> None:
        super().__init__()
        self.normalise = Normalise()
        detr = load_pretrained("DetrForObjectDetection", weights).model
        self.backbone, self.projection = detr.backbone.model, detr.input_projection

    def inputs(self) -> list[Input]:
        return [FRAME]

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        maps = self.backbone(self.normalise(images))
        return (self.projection(getattr(maps, "feature_maps", maps)[-1]),)


class DetrTransformer(nn.Module):
    """The backbone's features to N x queries x features."""

    def __init__(self, weights: Path) -> None:
        super().__init__()
        detr = load_pretrained("DetrForObjectDetection", weights).model
        self.position_codes, self.anchors = detr.position_embedding, detr.query_position_embeddings
        self.encoder_layers, self.decoder_layers = detr.encoder.layers, detr.decoder.layers
        self.norm = detr.decoder.layernorm

    def inputs(self) -> list[Input]:
        return [Input(1, self.anchors.embedding_dim, Varying(15), Varying(21))]

    def forward(self, features: Tensor) -> tuple[Tensor, ...]:
        # The library's own forward pass carries padding masks through every layer; these frames have no padding.
        positions = self.position_codes(features[:1].shape, features.device, torch.float32)
        positions = positions.flatten(2).transpose(1, 2)
        memory = features.float().flatten(2).transpose(1, 2)
        for layer in self.encoder_layers:
            memory = layer(memory, None, spatial_position_embeddings=positions)
        anchors = self.anchors.weight[None].expand(features.shape[0], -1, -1)
        queries = torch.zeros_like(anchors)
        for layer in self.decoder_layers:
            queries = layer(queries, None, positions, anchors, memory)
        return (self.norm(queries),)


class DetrHeads(nn.Module):
    """Queries to class probabilities, and to boxes as centre and size from 0 to 1."""

    def __init__(self, weights: Path) -> None:
        super().__init__()
        detr = load_pretrained("DetrForObjectDetection", weights)
        self.classes, self.boxes = detr.class_labels_classifier, detr.bbox_predictor

    def inputs(self) -> list[Input]:
        return [Input(Varying(2), Varying(5), self.classes.in_features)]

    def forward(self, queries: Tensor) -> tuple[Tensor, ...]:
        return self.classes(queries.float()).softmax(-1)[..., :-1], self.boxes(queries.float()).sigmoid()
