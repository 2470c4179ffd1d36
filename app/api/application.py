"""Puts the ASGI application together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from app.api.desk import Desk
from app.api.gate import Gate
from app.api.openapi import DESCRIPTION, complete_openapi
from app.api.problems import answer_errors_as_problems
from app.api.routes import collections, keys, monitoring, recognition, subjects
from app.compreface import routes as compreface
from app.console import routes as console
from app.service.context import Service
from app.service.monitoring import version
from app.service.upkeep import upkeep


def create_app(service: Service) -> FastAPI:
    desk = Desk(service)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with closing(service), upkeep(service), closing(desk):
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
    app.state.desk = desk
    for resource in (recognition, subjects, collections, keys, monitoring, compreface, console):
        app.include_router(resource.router)
    answer_errors_as_problems(app)
    complete_openapi(app)
    app.add_middleware(Gate, desk=desk)
    if origins := service.settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Retry-After", "X-Request-Id", "Idempotent-Replayed"],
        )
    return app
