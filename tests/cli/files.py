"""Writing the files that the command line reads."""

import json
from pathlib import Path


def write_structure(record, path):
    """Write a structure's four keys as TOML."""
    Path(path).write_text("\n".join(f"{key} = {_toml(x)}" for key, x in record.items()), "utf-8")


def _toml(value):
    if not isinstance(value, dict):
        return json.dumps(value)
    return "{" + ", ".join(f"{key} = {_toml(x)}" for key, x in value.items()) + "}"
