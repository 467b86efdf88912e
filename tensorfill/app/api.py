"""The HTTP application: a router per resource."""

from collections.abc import Mapping
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from tensorfill.app.access import Access
from tensorfill.app.dashboard import pages
from tensorfill.app.openapi import complete_openapi
from tensorfill.app.problems import answer_errors_with_problems
from tensorfill.app.routes import (
    components,
    datasets,
    downloads,
    events,
    filled,
    health,
    jobs,
    labels,
    me,
    queries,
    questions,
    transform,
)
from tensorfill.app.service import Service
from tensorfill.app.shortcut import EntryShortcut

ROUTERS = [
    queries.router,
    jobs.router,
    events.router,
    datasets.router,
    filled.router,
    transform.router,
    questions.router,
    labels.router,
    components.router,
    downloads.router,
    me.router,
    health.router,
    pages.router,
]


def create_app(service: Service, tokens: Mapping[str, str]) -> FastAPI:
    app = FastAPIOffline(
        title="Tensorfill",
        summary="Send the cells you have, watch the fit converge, and ask for any cell you lack.",
        version=version("tensorfill"),
        redoc_url=None,
        static_url="/static/docs",
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    for router in ROUTERS:
        app.include_router(router)
    app.add_middleware(EntryShortcut, service=service)
    app.add_middleware(Access, tokens=tokens)
    answer_errors_with_problems(app)
    complete_openapi(app)
    return app
