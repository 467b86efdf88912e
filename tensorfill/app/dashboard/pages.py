"""Serves the page, the files that it loads, and the example."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Request, Response
from fastapi.responses import HTMLResponse

from tensorfill.app.dashboard.assets import MEDIA_TYPES, PLOTLY, assets, assets_url, compressed
from tensorfill.app.dashboard.example import example_csv
from tensorfill.app.dashboard.policy import page_headers

router = APIRouter(include_in_schema=False)


def render(template: str, **fields: str) -> str:
    """One of the pages in this folder. `fields` are markup, so users' text in them must be escaped."""
    return Path(__file__).with_name(template).read_text("utf-8").format(static=assets_url(), **fields)


@router.get("/")
@router.get("/new")
@router.get("/compare")
@router.get("/jobs/{job_id}")
def show_page() -> Response:
    """Every address gets the same page. It names all its modules, so that they load side by side."""
    modules = [name for name in assets() if name.endswith(".js") and name != PLOTLY]
    links = "\n".join(f'<link rel="modulepreload" href="{assets_url()}/{name}">' for name in modules)
    return HTMLResponse(render("index.html", modules=links), headers=page_headers())


@router.get("/static/dashboard/{version}/{name:path}")
def send_asset(name: str, request: Request, accept_encoding: Annotated[str, Header()] = "") -> Response:
    """A page from before an upgrade still gets its files, in today's version, but must not keep them."""
    if name not in assets():
        raise HTTPException(404, "There is no such file.")
    is_current = request.url.path == f"{assets_url()}/{name}"
    lifetime = "public, max-age=31536000, immutable" if is_current else "no-store"
    headers, media_type = (
        {"Cache-Control": lifetime, "Vary": "Accept-Encoding"},
        MEDIA_TYPES[Path(name).suffix],
    )
    if "gzip" in accept_encoding:
        return Response(compressed(name), 200, headers | {"Content-Encoding": "gzip"}, media_type)
    return Response(assets()[name], 200, headers, media_type)


@router.get("/example.csv")
def send_example() -> Response:
    return Response(example_csv(), media_type="text/csv")
