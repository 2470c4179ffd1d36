ROOT = "/api/v1/recognition"


def keyed(api, key):
    """Requests as CompreFace's clients make them, with the key in `x-api-key`."""
    headers = {"x-api-key": key} if key else {}
    return lambda method, path, **body: api.http.request(method, path, headers=headers, **body)


def fault(response):
    """The status and code of an error, which must have CompreFace's shape."""
    error = response.json()
    assert set(error) == {"message", "code"}, error
    return response.status_code, error["code"]
