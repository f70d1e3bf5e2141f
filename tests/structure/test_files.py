"""Structure files, as editors save them and as people mistype them."""

import pytest

import bayespao as bp

TEXT = """\
# A release
rule = "lint & (`unit tests` | café)"
requires.'café' = "lint"

[costs]
lint = 1
"unit tests" = 7.5
"café" = 1_000

[setups.build]
cost = 4
experiments = ["unit tests", "café"]
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_gives_its_structure(tmp_path, encoding, newline):
    (path := tmp_path / "release.toml").write_text(TEXT, encoding, newline=newline)
    assert bp.read_structure(path) == bp.Structure(
        "lint & (`unit tests` | café)",
        {"lint": 1, "unit tests": 7.5, "café": 1000},
        requires={"café": "lint"},
        setups={"build": {"cost": 4, "experiments": ["unit tests", "café"]}},
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TEXT.encode("utf-16"), "UTF-8"),
        (TEXT.replace("7.5", "7,5").encode(), "line 7"),
        (TEXT.replace("7.5", '"7.5"').encode(), "The cost of 'unit tests' is '7.5'"),
        (TEXT.replace("[setups.", "[setup.").encode(), "unknown key 'setup'"),
        (b'[costs]\na = 1\nrule = "a"', "no 'rule'; put it above"),
        (b'rule = "a"\n[costs]\na = 1\nrequires = {}', r"'requires'.*above \[costs\]"),
        (b'rule = "a"\n[costs]\npy3.12 = 1', "quote a name that has a dot"),
        (b"rule = " + b"[" * 5000, "nested too deep"),
        (b"", "no 'rule'"),
        (None, "Cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, content, message):
    path = tmp_path / "bad.toml"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(bp.BayesPAOError, match=message) as caught:
        bp.read_structure(path)
    assert "bad.toml" in str(caught.value)
