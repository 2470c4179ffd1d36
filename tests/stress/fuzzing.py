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
KEEPING_THE_KEY = "--exclude-operation-id=revoke_key"
"""A key that revoked itself would leave the rest of the run with nothing but 401s."""
ONLY_ANSWERS_THAT_END = "--exclude-operation-id=stream_events"


def fuzz(server, orl):
    ok(server.api.enroll(orl(1, 1), "Grace Hopper"))
    run_schemathesis(server, KEEPING_THE_KEY, "examples,coverage,fuzzing,stateful")
    run_schemathesis(server, "--include-operation-id=revoke_key", "fuzzing")
    lines = map(json.loads, server.output.splitlines())
    statuses = [line["status"] for line in lines if line["message"] == "request"]
    assert max(statuses) < 500
    succeeded = sum(status < 300 for status in statuses)
    return f"{len(statuses)} requests, {succeeded} of them accepted; no 5xx, no undocumented answer"


def run_schemathesis(server, selection, phases, examples=50):
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
        *(f"--header=Authorization: Bearer {server.api.key}", f"--checks={CHECKS}", selection),
        *(f"--phases={phases}", f"--max-examples={examples}", "--seed=1"),
        ONLY_ANSWERS_THAT_END,
        *("--suppress-health-check=all", "--request-timeout=60", "--no-color"),
    ]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr
