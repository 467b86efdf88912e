"""The server does what its OpenAPI document says."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.servers import Server, faulty

# Not among them: that whatever fits the schema is accepted, for a schema cannot say "in range" or "as many".
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "ignored_auth",
]
CONFIGURATION = """
[[operations]]
include-name = "POST /v1/datasets"
phases.coverage.enabled = false  # going past this route's list lengths takes a URL of hundreds of megabytes

[[operations]]
exclude-method = "DELETE"
parameters = { "path.job_id" = "%s", "path.dataset_id" = "%s" }
"""


@pytest.fixture(scope="module")
def target(tmp_path_factory):
    with faulty(Server, tmp_path_factory.mktemp("openapi") / "api", max_fit_seconds=5) as server:
        yield server


@pytest.fixture(scope="module")
def document(target):
    return target.http.get("/openapi.json").json()


@pytest.fixture(scope="module")
def example_job(target, document):
    return target.run(document["components"]["schemas"]["JobRequest"]["examples"][0])


def test_the_examples_work(target, document, example_job):
    query = document["components"]["schemas"]["QueryRequest"]["examples"][0]
    assert target.http.post(example_job["links"]["query"], json=query).json()["observed"] == [False, True]
    for route in ("entry", "slice"):
        parameters = document["paths"][f"/v1/jobs/{{job_id}}/{route}"]["get"]["parameters"]
        (index,) = (parameter for parameter in parameters if parameter["name"] == "index")
        for example in index["schema"]["examples"]:
            assert target.http.get(example_job["links"][route], params={"index": example}).status_code == 200


@pytest.mark.faults
def test_schemathesis_finds_no_fault(target, example_job, tmp_path):
    dataset = target.http.post("/v1/datasets", content=b"row,a,b\nx,1,2\ny,3,\n").raise_for_status().json()
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION % (example_job["id"], dataset["id"]))
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{target.url}/openapi.json",
        f"--header=Authorization: Bearer {target.token}",
        f"--checks={','.join(CHECKS)}",
        "--phases=examples,coverage,fuzzing",
        "--max-examples=15",
        "--seed=1",
        "--generation-database=none",
        "--suppress-health-check=all",
        "--request-timeout=120",
        "--no-color",
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(result.stdout)
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in target.log
