"""The command line. Each command is a module with `run`, imported only once it is chosen."""

import io
import json
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from bayespao.cli.parser import make_parser
from bayespao.errors import BayesPAOError, BayesPAOWarning

BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = make_parser()
    try:
        options = vars(parser.parse_args(argv))
        if command := options.pop("command"):
            print(_output(command, options), flush=True)
        else:
            parser.print_help()
    except BayesPAOError as error:
        _say("error", error)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Or Python would complain again when it flushes the stream on leaving.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLOSED_PIPE
    return 0


def _output(command: str, options: dict[str, object]) -> str:
    as_json = options.pop("json")
    with warnings.catch_warnings(record=True, action="always", category=BayesPAOWarning) as caught:
        text, data = import_module(f"{__name__}.{command}").run(**options)
    notes = list(dict.fromkeys(str(warning.message) for warning in caught))
    for note in notes:
        _say("warning", note)
    return json.dumps(data | {"warnings": notes}, indent=2, allow_nan=False) if as_json else text


def _say(kind: str, message: object) -> None:
    print(f"bayespao: {kind}:", *str(message).splitlines(), file=sys.stderr)
