"""Our detector, a small feature pyramid with YuNet's input and output, and its loss."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from core.arrays import Floats
from core.detection.yunet import STRIDES
from core.training.distillation.layers import convolution, stage
from core.training.distillation.optimisation import half_precision
from core.training.distillation.scenes import PlacedFace, Scene

_FACE_SIZES = {8: (1, 2, 34, 46), 16: (26, 34, 110, 150), 32: (85, 110, 1000, 2000)}
"""For each stride, the face sizes at which its anchors' target rises from 0 to 1, then falls."""


class DetectorStudent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        relu = nn.ReLU(inplace=True)
        widths = 32, 64, 96
        self.stem = stage(3, 32, 0, relu, size=4, stride=4)
        self.stages = nn.ModuleList(
            [stage(32, 32, 1, relu), stage(32, 64, 2, relu), stage(64, 96, 1, relu)]
        )
        self.downwards = nn.ModuleList([convolution(64, 32, 1), convolution(96, 64, 1)])
        self.heads = nn.ModuleList(
            nn.Sequential(convolution(width, width), relu, nn.Conv2d(width, 15, 1))
            for width in widths
        )
        for head in self.heads:
            nn.init.zeros_(head[-1].weight)
            head[-1].bias.data[:5] = torch.tensor([-4, 0.5, 0.5, 1.2, 1.4])

    def anchors(self, images: Tensor) -> Tensor:
        """(n, anchors, 15): a logit, 4 box and 10 landmark offsets. `images` are BGR, 0 to 255."""
        maps = [self.stem(images.mul(1 / 24).add_(1).log_())]  # so that shadows keep their contrast
        for layers in self.stages:
            maps.append(layers(maps[-1]))
        maps = maps[1:]
        for level in (1, 0):
            coarser = self.downwards[level](maps[level + 1])
            maps[level] = maps[level] + functional.interpolate(coarser, scale_factor=2.0)
        rows = [head(level).flatten(2) for head, level in zip(self.heads, maps, strict=True)]
        return torch.cat(rows, dim=2).transpose(1, 2)

    def forward(self, image: Tensor) -> Tensor:
        """The rows that `YuNet.student` reads. One logit stands for both of YuNet's."""
        rows = self.anchors(image)[0]
        return torch.cat([rows[:, :1], rows], dim=1)


def detector_loss(
    network: DetectorStudent, draw: Callable[[Generator], list[Scene]], rng: Generator
) -> Tensor:
    """Returns the detection, box and landmark loss on a new batch of square scenes."""
    scenes = draw(rng)
    side = len(scenes[0][0])
    images = torch.from_numpy(np.stack([cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR) for rgb, _ in scenes]))
    wanted = torch.from_numpy(np.stack([anchor_targets(faces, side) for _, faces in scenes]))
    with half_precision():
        rows = network.anchors(images.permute(0, 3, 1, 2).float()).float()

    finding = functional.binary_cross_entropy_with_logits(
        rows[..., 0], wanted[..., 0], reduction="sum"
    )
    errors = (rows[..., 1:] - wanted[..., 1:15]).abs()
    boxes = (errors[..., :4].sum(dim=-1) * wanted[..., 15]).sum()
    landmarks = (errors[..., 4:].sum(dim=-1) * wanted[..., 16]).sum()
    return (finding + 0.5 * boxes + 2 * landmarks) / 200


def anchor_targets(faces: list[PlacedFace], side: int) -> Floats:
    """Returns each anchor's 15 target outputs, then the weights of its box and landmark errors."""
    corners, strides = _anchors(side)
    targets = np.zeros((len(strides), 17), np.float32)
    for face in faces:
        size = float(np.sqrt(face.size.prod()))
        in_range = {s: np.interp(size, sizes, (0, 1, 1, 0)) for s, sizes in _FACE_SIZES.items()}
        suits = np.repeat([in_range[s] for s in STRIDES], [(side // s) ** 2 for s in STRIDES])
        offsets = (face.centre - corners) / strides[:, None]
        distance = np.hypot(offsets[:, 0] - 0.5, offsets[:, 1] - 0.5)
        # The nearest anchor is never more than 0.71 strides away, so one always has a full share.
        share = suits * np.clip((1.5 - distance) / 0.75, 0, 1)
        near = np.flatnonzero(share * face.confidence > targets[:, 0])
        stride = strides[near, None]
        targets[near, 0] = share[near] * face.confidence
        targets[near, 1:3] = offsets[near]
        targets[near, 3:5] = np.log(face.size / stride)
        targets[near, 5:15] = (face.landmarks - corners[near, None]).reshape(-1, 10) / stride
        targets[near, 15] = share[near]
        targets[near, 16] = share[near] * face.importance * np.minimum(4 * strides[near] / size, 1)
    return targets


@cache
def _anchors(side: int) -> tuple[Floats, Floats]:
    """Each anchor's top left corner, and its stride."""
    rows = np.array(
        [(x, y, s) for s in STRIDES for y in range(0, side, s) for x in range(0, side, s)], float
    )
    return rows[:, :2], rows[:, 2]
