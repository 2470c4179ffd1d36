"""Schemathesis makes up requests for every operation of the OpenAPI document."""

import json
import subprocess
import sys
import tempfile

from tests.support.api import ok

CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)


def fuzz(server, orl, examples=50, phases="examples,coverage,fuzzing,stateful"):
    ok(server.api.enroll(orl(1, 1), "Grace Hopper"))
    # A key that revoked itself would leave the rest of the run with nothing but 401s.
    _run(server, examples, phases, "--exclude-operation-id=revoke_key")
    _run(server, examples, "fuzzing", "--include-operation-id=revoke_key")
    lines = map(json.loads, server.output.splitlines())
    statuses = [line["status"] for line in lines if line["message"] == "request"]
    assert max(statuses) < 500
    succeeded = sum(status < 300 for status in statuses)
    return f"{len(statuses)} requests, {succeeded} of them accepted; no 5xx, no undocumented answer"


def _run(server, examples, phases, selection):
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
        *(f"--header=Authorization: Bearer {server.api.key}", f"--checks={CHECKS}", selection),
        *(f"--phases={phases}", f"--max-examples={examples}", "--seed=1"),
        *("--suppress-health-check=all", "--request-timeout=60", "--no-color"),
    ]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr
