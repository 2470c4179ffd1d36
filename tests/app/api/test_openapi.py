"""The OpenAPI document, its page, and CORS."""

import re
from urllib.parse import urljoin

from tests.support.api import ok
from tests.support.server import api_of, service_in

PREFLIGHT = {"Origin": "https://app.example", "Access-Control-Request-Method": "POST"}


def test_operations_have_clean_ids_typed_errors_and_keys(lite):
    document = ok(lite.using(None).get("/openapi.json"))
    operations = [(p, o) for p, methods in document["paths"].items() for o in methods.values()]
    ids = [operation["operationId"] for _, operation in operations]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"[a-z]+(_[a-z]+){0,2}", name) for name in ids)
    for path, operation in operations:
        assert bool(operation["security"]) == (path not in ("/healthz", "/readyz"))
        for status, response in operation["responses"].items():
            if int(status) >= 400:
                schema = response["content"]["application/problem+json"]["schema"]
                assert schema == {"$ref": "#/components/schemas/Problem"}
    for call in ("enroll", "identify", "verify"):
        bodies = document["paths"][f"/v1/{call}"]["post"]["requestBody"]["content"]
        assert list(bodies) == ["multipart/form-data", "application/json"]
    referred = set(re.findall(r"#/components/schemas/(\w+)", str(document)))
    assert referred == set(document["components"]["schemas"])


def test_the_docs_page_needs_no_key_or_internet_and_works_under_a_sub_path(lite):
    anyone = lite.using(None)
    page = anyone.get("/docs").text
    assert "//" not in re.sub(r"<!--.*?-->", "", page)
    files = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(files) >= 2
    behind_proxy = "https://example.org/faces/"
    [document] = re.findall(r"url: '(.+?)'", page)
    [server] = ok(anyone.get("/openapi.json"))["servers"]
    assert urljoin(f"{behind_proxy}openapi.json", server["url"]) == behind_proxy
    for file in (*files, document):
        address = urljoin(f"{behind_proxy}docs", file)
        assert address.startswith(behind_proxy)
        assert anyone.get(address.replace(behind_proxy, "/")).status_code == 200


def test_cors_is_off_unless_configured(lite, tmp_path):
    def allowed(response):
        return response.headers.get("access-control-allow-origin")

    assert allowed(lite.request("OPTIONS", "/v1/identify", headers=PREFLIGHT)) is None
    assert allowed(lite.request("GET", "/v1/status", headers=PREFLIGHT)) is None
    origins = "https://app.example/, https://other.example"
    with service_in(tmp_path / "open", cors_origins=origins) as service, api_of(service) as api:
        anyone = api.using(None)
        asked = PREFLIGHT | {"Access-Control-Request-Headers": "authorization"}
        preflight = anyone.request("OPTIONS", "/v1/identify", headers=asked)
        assert (preflight.status_code, allowed(preflight)) == (200, "https://app.example")
        assert allowed(anyone.request("GET", "/v1/status", headers=PREFLIGHT))  # errors too
        assert not anyone.request(
            "OPTIONS", "/api/v1/x", headers=PREFLIGHT | {"Origin": "null"}
        ).is_success
        elsewhere = {"Origin": "https://elsewhere.example"}
        assert allowed(api.request("GET", "/v1/status", headers=elsewhere)) is None
