"""Short calls on the API, over any httpx-like client."""

ADMIN_KEY = "the-admin-key-of-the-tests"


class Api:
    """`api.enroll(photo, "Ada")` gives the response. `api.get`, `.post` and so on send the key."""

    def __init__(self, http, key=ADMIN_KEY):
        self.http = http
        self.key = key

    def using(self, key):
        return Api(self.http, key)

    def request(self, method, path, *, headers=None, **options):
        key = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return self.http.request(method, path, headers=key | (headers or {}), **options)

    def get(self, path, **params):
        return self.request("GET", path, params=params)

    def post(self, path, **json):
        return self.request("POST", path, json=json)

    def patch(self, path, **json):
        return self.request("PATCH", path, json=json)

    def delete(self, path):
        return self.request("DELETE", path)

    def send(self, call, image, *, headers=None, **fields):
        """A multipart call. Fields of bytes go as files."""
        fields["image"] = image
        files = {k: ("photo", v) for k, v in fields.items() if isinstance(v, bytes)}
        data = {k: str(v) for k, v in fields.items() if k not in files and v is not None}
        return self.request("POST", f"/v1/{call}", files=files, data=data, headers=headers)

    def enroll(self, image, subject=None, **fields):
        return self.send("enroll", image, subject=subject, **fields)

    def identify(self, image, **fields):
        return self.send("identify", image, **fields)

    def verify(self, image, **fields):
        return self.send("verify", image, **fields)

    def name_of(self, image, **fields):
        """The name given to the largest face, or None."""
        faces = ok(self.identify(image, **fields))["faces"]
        return faces[0]["match"]["subject"] if faces and faces[0]["match"] else None

    def new_key(self, role, **options):
        """The same calls with a fresh key."""
        return self.using(ok(self.post("/v1/keys", role=role, **options))["key"])

    def all_of(self, path, **params):
        """The items of every page."""
        items, cursor = [], ""
        while cursor is not None:
            page = ok(self.get(path, cursor=cursor, **params))
            items, cursor = items + page["items"], page["next_cursor"]
        return items


def ok(response):
    """The JSON of a response that must have succeeded."""
    assert response.is_success, f"{response.status_code} {response.text}"
    return response.json() if response.content else None


def refusal(response):
    """The status and code of a response that must be a problem."""
    assert response.headers.get("content-type") == "application/problem+json", response.text
    problem = response.json()
    assert problem["status"] == response.status_code
    assert problem["detail"]
    return response.status_code, problem["code"]
