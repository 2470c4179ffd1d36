"""Our embedder, a small residual network that imitates SFace's embedding, and its loss."""

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from core.training.distillation.layers import convolution, stage
from core.training.distillation.optimisation import half_precision
from core.training.distillation.training_crops import CONDITIONS, LEFT, SIDE, TOP, CropMaker

BATCH = 128
_ROWS = SIDE // 16
_LUMA = torch.tensor([0.299, 0.587, 0.114]).view(1, 3, 1, 1)
# A Gaussian blur as two thin matrices, which takes a fraction of the time of a convolution.
_BELLS = torch.exp(-((torch.arange(SIDE) - torch.linspace(0, SIDE - 1, 16)[:, None]) ** 2) / 50)
_REDUCE, _ENLARGE = (functional.normalize(bells, p=1) for bells in (_BELLS, _BELLS.T))


class EmbedderStudent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        silu = nn.SiLU()
        self.trunk = nn.Sequential(
            stage(2, 32, 0, silu, size=8, stride=4),
            stage(32, 64, 2, silu),
            stage(64, 128, 2, silu),
            convolution(128, 128, 1),
            silu,
            nn.BatchNorm2d(128),
        )
        self.embedding = nn.Conv2d(128, 128, _ROWS, bias=False)
        self.conditions = nn.Sequential(
            nn.Conv2d(128, 16, 1), silu, nn.Flatten(), nn.Linear(16 * _ROWS**2, len(CONDITIONS))
        )

    def batch(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        """Embeddings and the logits of `CONDITIONS`, for grey crops (n, `SIDE`, `SIDE`)."""
        with torch.autocast("cpu", enabled=False):
            planes = [_contrast(few) for few in crops.split(8)]  # a few fit the processor's cache
        maps = self.trunk(torch.cat(planes))
        weights = self.embedding.weight.permute(0, 2, 3, 1).flatten(1)
        embeddings = functional.linear(maps.permute(0, 2, 3, 1).flatten(1), weights)
        return embeddings, self.conditions(maps)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Returns each map row's part of one RGB `FACE` crop's embedding, and the logits."""
        grey = (image[:, :, TOP : TOP + SIDE, LEFT : LEFT + SIDE] * _LUMA).sum(dim=1)
        maps = self.trunk(_contrast(grey))
        rows = maps.permute(2, 0, 3, 1).reshape(_ROWS, 1, -1)
        weights = self.embedding.weight.permute(2, 3, 1, 0).reshape(_ROWS, -1, 128)
        return (rows @ weights)[:, 0], self.conditions(maps)[0]


def _contrast(crops: Tensor) -> Tensor:
    """Returns two planes that do not depend on exposure: global contrast and local contrast."""

    def nearby(planes: Tensor) -> Tensor:
        return _ENLARGE @ (_REDUCE @ (planes @ _REDUCE.T) @ _ENLARGE.T)

    centred = crops - crops.mean(dim=(1, 2), keepdim=True)
    spread = centred.abs().mean(dim=(1, 2), keepdim=True) + 0.5
    detail = centred - nearby(centred)
    return torch.stack([centred / spread, detail / (nearby(detail.abs()) + 0.08 * spread)], dim=1)


def embedder_loss(network: EmbedderStudent, maker: CropMaker, rng: Generator) -> Tensor:
    """Returns the loss on a new batch, whose pairs share a pose, light, backdrop and camera."""
    crops, wanted, conditions = map(torch.from_numpy, maker.batch(BATCH, rng))
    with half_precision():
        embeddings, logits = network.batch(crops)
    usable = 1 - conditions[:, CONDITIONS.index("unusable")]
    embeddings = functional.normalize(embeddings.float())
    imitation = (usable * (1 - (embeddings * wanted).sum(dim=1))).mean()
    # The two are strangers, so on average they are alike only by what their photos have in common.
    one_camera = (usable[::2] * (embeddings[::2] * embeddings[1::2]).sum(dim=1)).mean()
    labelling = functional.binary_cross_entropy_with_logits(logits.float(), conditions)
    return imitation + 0.25 * one_camera + 0.3 * labelling
