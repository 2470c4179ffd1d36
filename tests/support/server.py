"""The service for tests: as a real `kedface serve` process, or inside the test's own."""

import os
import signal
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx

from tests.support import data
from tests.support.api import ADMIN_KEY, Api
from tests.support.processes import free_port, wait_for

KEDFACE = [sys.executable, "-m", "app.cli.main"]
GRAPHS = data.CACHE / "graphs"


def settings_for(folder, **settings):
    """Settings by their lower-case names, over the tests' defaults. None unsets one."""
    defaults = {
        "data_dir": Path(folder) / "data",
        "admin_key": ADMIN_KEY,
        "weights_dir": data.weights_folder(),
    }
    chosen = {name: value for name, value in (defaults | settings).items() if value is not None}
    if GRAPHS.is_dir() and not (cache := Path(chosen["data_dir"]) / "cache").exists():
        cache.mkdir(parents=True)  # spares each start the rewriting of the networks
        for graph in GRAPHS.glob("*.onnx"):
            (cache / graph.name).symlink_to(graph)
    return chosen


def environment(settings):
    """This process's environment with only these settings, and no way to the hub."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("KEDFACE_")}
    named = {f"KEDFACE_{name.upper()}": str(value) for name, value in settings.items()}
    return inherited | {"HF_HUB_OFFLINE": "1"} | named


def run_kedface(settings, *arguments):
    command = [*KEDFACE, *map(str, arguments)]
    return subprocess.run(
        command,
        env=environment(settings),
        cwd=data.ROOT,
        capture_output=True,
        text=True,
        timeout=300,
    )


class Server:
    """`with Server(tmp_path, model="classic") as server:` gives `server.api` and `server.url`.

    It can be stopped, killed and started again on the same port and data.
    """

    def __init__(self, folder, *, workers=1, command=None, env=None, **settings):
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.settings = settings_for(folder, **settings)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False, verify=False)
        self.api = Api(self.http, self.settings.get("admin_key"))
        self.process = None
        self._output = Path(folder) / f"server-{self.port}.log"
        self._command = command or [*KEDFACE, "serve", "--workers", str(workers)]
        self._env = env or {}

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.kill()
        self.http.close()

    @property
    def output(self):
        """All that the server has printed and logged."""
        return self._output.read_text()

    def launch(self):
        with self._output.open("a") as output:
            self.process = subprocess.Popen(
                [*self._command, "--host", "127.0.0.1", "--port", str(self.port)],
                env=environment(self.settings) | self._env,
                cwd=data.ROOT,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        return self

    def ready(self):
        assert self.process.poll() is None, self.output
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").status_code == 200
        return False

    def start(self):
        self.launch()
        wait_for(self.ready, 120)
        return self

    def stop(self):
        """Asks it to stop, and gives its exit code."""
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        """`kill -9`, with any workers."""
        if self.process and self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def restart(self, **settings):
        assert self.stop() == 0, self.output
        self.settings = {k: v for k, v in (self.settings | settings).items() if v is not None}
        return self.start()

    def run(self, *arguments):
        """Another `kedface` command, with this server's settings."""
        return run_kedface(self.settings, *arguments)


@contextmanager
def service_in(folder, **settings):
    """A `Service` with its model and admin key settled, for calling use cases directly."""
    from app.service.access.key_management import ensure_admin_key
    from app.service.models.choosing import settled_model
    from app.service.runtime.opening import open_service
    from app.settings import Settings

    chosen = Settings.model_validate(settings_for(folder, **settings))
    with closing(open_service(chosen)) as service, settled_model(service):
        ensure_admin_key(service)
        yield service


@contextmanager
def api_of(service):
    """The whole application around a service, with no socket."""
    from fastapi.testclient import TestClient

    from app.application import create_app

    with TestClient(create_app(service)) as http:
        yield Api(http)
