"""An external program as an objective."""

import functools
import hashlib
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from morava.errors import Refused
from morava_services.runtime.processes import ending

PARAMETERS, RESULT = "parameters.json", "result.json"
_SCRIPTS = (".py", ".sh", ".bash", ".r", ".jl", ".m", ".pl", ".rb", ".js", ".jar", ".lua")
_RESULT_BYTES = 2**20


class Command:
    """Runs without a shell, in a new folder that holds parameters.json.

    Its result is result.json in that folder or else the last line that it prints: a number, or an
    object as a Python objective would return.
    """

    def __init__(self, line: str) -> None:
        try:
            self._typed = shlex.split(line)
        except ValueError as error:
            raise Refused(f"the command {line!r} cannot be read: {error}") from None
        program = shutil.which(self._typed[0])
        if program is None:
            raise Refused(f"the program {self._typed[0]!r} was not found, or may not be run")
        # The command runs elsewhere, so files named from here need their whole paths.
        whole = (str(Path(word).absolute()) if _is_file(word) else word for word in self._typed[1:])
        self._words = [str(Path(program).absolute()), *whole]

    def fingerprint(self) -> str:
        """Of the words and the scripts among them or, if there are none, the program where it is named by a path."""
        scripts = [at for at, word in enumerate(self._words) if word.lower().endswith(_SCRIPTS) and _is_file(word)]
        parts = [Path(self._typed[0]).name, *self._typed[1:]]
        for at in scripts or [0] * (os.sep in self._typed[0]):
            file = Path(self._words[at])
            parts[at] = _file_hash(file, file.stat().st_mtime_ns) if file.is_file() else "missing"
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]

    def __call__(self, x: Any, seed: int, data: dict[str, Any], attachment: bytes) -> Any:
        from morava.optimize.objective import Failure

        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
            folder = Path(name)
            parameters = {"x": x if isinstance(x, dict) else x.tolist(), "seed": seed, "data": data}
            (folder / PARAMETERS).write_text(json.dumps(parameters, indent=1))
            if attachment:
                (folder / "attachment").write_bytes(attachment)
            code, printed = self._run(folder, {"MORAVA_SEED": str(seed), "MORAVA_PARAMETERS": str(folder / PARAMETERS)})
            if code:
                raise Failure(f"the command ended with {ending(code)}")
            if (folder / RESULT).is_file():
                with (folder / RESULT).open("rb") as file:
                    answer = file.read(_RESULT_BYTES)
            else:
                answer = printed.rstrip().rpartition(b"\n")[2]
        text = answer.decode(errors="replace").strip()
        try:
            return json.loads(text) if text.startswith("{") else float(text)
        except ValueError:
            raise Failure(f"the command's result is {text[:80]!r}; end with a number, or write {RESULT}") from None

    def _run(self, folder: Path, variables: dict[str, str]) -> tuple[int, bytes]:
        """The exit code, and the end of the output, all of which also goes to the log."""
        printed, environment = b"", os.environ | variables
        with subprocess.Popen(self._words, bufsize=0, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
            assert process.stdout
            while part := process.stdout.read(2**16):
                printed = printed[-_RESULT_BYTES:] + part
                os.write(sys.stdout.fileno(), part)
        return process.returncode, printed


def _is_file(word: str) -> bool:
    return os.path.isfile(word)  # noqa: PTH113 - Path.is_file raises for a word too long to be a name.


@functools.lru_cache(64)
def _file_hash(file: Path, changed: int) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
