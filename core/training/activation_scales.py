"""The scales at which SFace's activations are held in 8 bits, fitted to real and altered faces."""

from collections.abc import Sequence

import numpy as np

from core.arrays import Floats
from core.data.reader import Reader
from core.data.samples import Sample
from core.detection.detector import Detector
from core.networks.quantisation import Scale
from core.networks.runtime import Runtime
from core.networks.sface_graph import float_graph, read_sface
from core.networks.weights import SFACE
from core.training.training_views import Augmenter

_PLACES = 24
"""How many positions of each layer's feature map are sampled in each view."""


def fit_scales(
    samples: Sequence[Sample], detector: Detector, runtime: Runtime, reader: Reader
) -> list[Scale]:
    """Fits each layer's scale to clear, occluded, degraded and retaken views of the photos."""
    network = read_sface(runtime.locate(SFACE))
    session = runtime.session(float_graph(network, show_layers=True))
    variation = Augmenter(detector, detects_again=False).for_conditions()

    def activations(sample: Sample, data: bytes) -> list[list[Floats]]:
        """Returns sampled activations of shape (channels, positions), by view and then layer."""
        rng, views = np.random.default_rng(len(data)), []
        for _, view in variation.views(sample, data):
            maps = session.run(None, {"image": view.crop()[None]})
            views.append(
                [rng.choice(one.reshape(one.shape[1], -1), _PLACES, axis=1) for one in maps]
            )
        return views

    photos = reader.each(samples, "Running SFace", activations)
    by_layer = zip(*(view for _, views in photos for view in views), strict=True)
    return [
        Scale.fit(np.hstack(values), layer.slope)
        for layer, values in zip(network.layers, by_layer, strict=True)
    ]
