"""The ASGI application: kedface's own API, CompreFace's and the console, side by side."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from app.api.openapi import DESCRIPTION, complete_openapi
from app.api.routes import KEYED_PATHS, ROUTERS
from app.compreface import routes as compreface
from app.console import routes as console
from app.http.admission import Admission
from app.http.middleware import RequestMiddleware
from app.http.pools import Pools
from app.http.problems import answer_errors_as_problems
from app.http.state import Shared
from app.service.context import Service
from app.service.monitoring import version
from app.service.upkeep import upkeep


def create_app(service: Service) -> FastAPI:
    pools = Pools(service)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with closing(service), upkeep(service), closing(pools):
            yield

    app = FastAPIOffline(
        title="kedface",
        version=version(),
        description=DESCRIPTION,
        license_info={"name": "Apache-2.0", "identifier": "Apache-2.0"},
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},  # it would call its makers' validator
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
        lifespan=lifespan,
        # Whatever the environment says, nothing about a request is sent to anyone.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.shared = Shared(service, pools, Admission(service))
    for router in (*ROUTERS, compreface.router, console.router):
        app.include_router(router)
    answer_errors_as_problems(app)
    complete_openapi(app)
    app.add_middleware(RequestMiddleware, metrics=service.metrics, keyed_paths=KEYED_PATHS)
    if origins := service.settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Retry-After", "X-Request-Id", "Idempotent-Replayed"],
        )
    return app
