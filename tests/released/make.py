"""Write `VERSION.tar.xz` beside this file: a data folder that this checkout stored, and what it answered."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.released.uploads import uploads
from tests.support.servers import Server, planted
from tests.support.tensors import sample

DOWNLOADS = {
    "plain.csv": {},
    "whole.csv": {"rows": "all", "level": 0.8, "mark": True},
    "array.npy": {"format": "npy"},
}


def jobs_of_cells():
    walks = np.cumsum(np.random.default_rng(0).standard_normal((48, 12)), 0) * np.resize([1e-3, 1, 1e3], 12)
    indices, values, shape = sample(walks, 0.7)
    walking = {"indices": np.asarray(indices).tolist(), "values": values.round(6).tolist(), "shape": shape}
    methods = ("cp", "tucker", "soft-impute", "convex-tucker")
    return {
        "walks": walking
        | {"parameters": {"fold": {0: [6, 8]}, "rank": 2, "tt_rank": 2, "max_iterations": 30}},
        "untested": planted((6, 5, 4), 80, holdout=0, bounds=[0, 9], max_iterations=10),
        **{method: planted((6, 5, 4), 80, method=method, rank=2, max_iterations=10) for method in methods},
    }


def ask(server, path, **body):
    answer = server.http.post(path, json=body) if body else server.http.get(path)
    return {"path": path, "body": body, "answer": answer.raise_for_status().json()}


def questions(server, job):
    path, shape, random = job["links"]["self"], job["shape"], np.random.default_rng(0)
    cells = np.column_stack([random.integers(0, size, 16) for size in shape]).tolist()
    level = {"level": 0.9} if job["report"]["holdout"] else {}
    yield ask(server, path)
    yield ask(server, f"{path}/query", indices=cells, **level)
    yield ask(server, f"{path}/query", indices=cells, denoise=True)
    if job["dataset"]:
        yield ask(server, f"/v1/datasets/{job['dataset']}")
        yield from (ask(server, f"{path}/labels?axis={axis}") for axis in range(len(shape)))
    else:
        new = [[0, *cell] for cell in np.ndindex(*shape[1:])]
        first = ask(server, f"{path}/query", indices=new[:6])["answer"]["values"]
        values = [1.05 * value for value in first]
        yield ask(server, f"{path}/transform", axis=0, indices=new[:6], values=values, query=new[6:12])
    if job["method"] in ("cp", "tucker"):
        yield ask(server, f"{path}/components/1")


def record(server, job, folder):
    """Save a finished job's downloads, and return its answers."""
    folder.mkdir(parents=True)
    links, filled = job["links"], {}
    for name in ("model", "factors"):
        (folder / f"{name}.npz").write_bytes(server.http.get(links[name]).raise_for_status().content)
    for name, options in DOWNLOADS.items() if job["dataset"] else [("plain.csv", {})]:
        if (response := server.http.get(links["filled"], params=options)).is_success:
            (folder / name).write_bytes(response.content)
            counts = {key: value for key, value in response.headers.items() if key.startswith("tensorfill-")}
            filled[name] = {"options": options, "headers": counts}
    events = [event.kind for event in server.events(job["id"])]
    return {"id": job["id"], "questions": list(questions(server, job)), "filled": filled, "events": events}


def fill_data_folder(folder, kept):
    with Server(folder) as server:
        bodies = jobs_of_cells()
        for name, (content, options) in uploads().items():
            answer = server.http.post("/v1/datasets", content=content, params=options | {"filename": name})
            assert answer.is_success, (name, answer.text)
            parameters = {"max_iterations": 8, "rank": 2, "holdout": 0.2}
            bodies[name] = {"dataset": answer.json()["id"], "parameters": parameters}
        jobs = {name: server.run(body | {"name": name}) for name, body in bodies.items()}
        answers = {name: record(server, job, kept / "downloads" / name) for name, job in jobs.items()}
    with Server(folder, workers=0) as server:
        queued = [server.submit(bodies[name]) for name in ("cp", "misread.txt")]
        cancelled = server.submit(bodies["tucker"])
        server.http.post(f"/v1/jobs/{cancelled}/cancel").raise_for_status()
    return {"succeeded": answers, "queued": queued, "cancelled": cancelled}


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main():
    with TemporaryDirectory() as temporary:
        folder, kept = Path(temporary), Path(temporary, "kept")
        answers = fill_data_folder(folder, kept)
        (kept / "answers.json").write_text(json.dumps(answers))
        shutil.copytree(folder / "data/files", kept / "data/files")
        with closing(sqlite3.connect(folder / "data/tensorfill.db")) as database:
            database.execute(
                "VACUUM INTO ?", [str(kept / "data/tensorfill.db")]
            )  # drops the names of workers
        with tarfile.open(Path(__file__).with_name(f"{version('tensorfill')}.tar.xz"), "w:xz") as archive:
            archive.add(kept, ".", filter=without_owner)


if __name__ == "__main__":
    main()
