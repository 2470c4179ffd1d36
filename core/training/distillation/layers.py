"""The building blocks of both networks."""

from torch import Tensor, nn


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    """Returns a convolution with batch normalisation that shrinks the map by exactly `stride`."""
    padding = (size - stride + 1) // 2
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding, bias=False), nn.BatchNorm2d(outputs)
    )


class Residual(nn.Module):
    def __init__(self, width: int, activation: nn.Module) -> None:
        super().__init__()
        last = convolution(width, width)
        nn.init.constant_(last[1].weight, 0.3)  # each block starts close to the identity
        self.branch = nn.Sequential(convolution(width, width), activation, last)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.branch(maps)


def stage(
    inputs: int, width: int, blocks: int, activation: nn.Module, size: int = 3, stride: int = 2
) -> nn.Sequential:
    """A strided convolution, then residual blocks."""
    return nn.Sequential(
        convolution(inputs, width, size, stride),
        activation,
        *(Residual(width, activation) for _ in range(blocks)),
    )
