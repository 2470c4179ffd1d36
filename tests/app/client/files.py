from pathlib import Path


def write(files, root="."):
    """Makes each file of {relative path: bytes or text}."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
