"""Checks an installed copy: `python -m tests.support.installed PROGRAM FOLDER`.

It runs from a folder that holds a user's own modules, named like Tensorfill's layers.
"""

import re
import sys
from pathlib import Path

from tests.support.servers import Server, planted

TABLE = "day,a,b,c\n" + "".join(
    f"2024-05-{n:02},{n},{2 * n if n % 7 else ''},{n % 5}\n" for n in range(1, 31)
)


def check(program, folder):
    folder.mkdir()
    for name in ("app", "solver", "store", "worker"):
        (folder / f"{name}.py").write_text("raise SystemExit('the user\\'s own module was imported')")
    with Server(folder, [program]) as server:
        job_id = server.submit(planted())
        for _ in range(4):  # Every kernel is compiled first, which takes minutes on a slow, busy machine.
            job = server.wait(job_id)
        assert job["status"] == "succeeded", server.log
        assert job["holdout_rmse"] < 0.1, job
        assert list(server.events(job["id"]))[-1].kind == "done"
        server.http.get(job["links"]["entry"], params={"index": "0,0,0"}).raise_for_status()
        dataset = server.http.post("/v1/datasets", content=TABLE).raise_for_status().json()
        filled = server.http.get(server.run({"dataset": dataset["id"]})["links"]["filled"])
        assert ",," not in filled.raise_for_status().text
        for page in ("/docs", job["links"]["dashboard"]):
            html = server.http.get(page).raise_for_status().text
            for asset in re.findall(r'(?:src|href)="(/static/.*?)"', html):
                server.http.get(asset).raise_for_status()
    print("The installed copy runs the main job.")


if __name__ == "__main__":
    check(sys.argv[1], Path(sys.argv[2]))
