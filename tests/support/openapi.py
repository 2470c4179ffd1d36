"""Rewrites docs/openapi.json from the code: python -m tests.support.openapi"""

import json
import tempfile
from contextlib import closing
from pathlib import Path

from app.application import create_app
from app.service.runtime.opening import open_service
from app.settings import Settings
from tests.support.data import ROOT

SNAPSHOT = ROOT / "docs" / "openapi.json"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings.model_construct(data_dir=Path(folder))  # whatever the environment says
        with closing(open_service(settings)) as service:
            document = create_app(service).openapi()
    SNAPSHOT.write_text(json.dumps(document, indent=2) + "\n", newline="\n")
