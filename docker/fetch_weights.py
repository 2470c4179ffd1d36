"""Downloads the two network files, checked by hash, into a folder for KEDFACE_WEIGHTS_DIR.

Where the hub is out of reach the folder stays empty, and the image runs on kedface's own networks.
"""

import shutil
import sys
from pathlib import Path

from app.weights import HubRuntime
from core.errors import WeightsError
from core.networks.weights import SFACE, YUNET

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
try:
    for file in (YUNET, SFACE):
        shutil.copyfile(HubRuntime(hub_timeout=30).locate(file), folder / file.name)
except WeightsError as error:
    print(f"The image is built without the neural pipeline's weights. {error}", file=sys.stderr)
