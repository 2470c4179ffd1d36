"""Downloads the two network files, checked by hash, into a folder for KEDFACE_WEIGHTS_DIR."""

import shutil
import sys
from pathlib import Path

from core.networks.weights import SFACE, YUNET, locate

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for file in (YUNET, SFACE):
    shutil.copyfile(locate(file, None, hub_timeout=30), folder / file.name)
