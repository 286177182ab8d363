"""Who may call, and who may read the data folder."""

import fcntl
import hmac
import os
import stat
from pathlib import Path
from typing import IO, TYPE_CHECKING

from morava.errors import Refused

if TYPE_CHECKING:
    from pydantic import SecretStr

    from morava_services.runtime.settings import Settings


def is_authorised(header: str, settings: Settings) -> bool:
    """`header` is the caller's `authorization`. Where no token is set, only loopback is listening."""
    return settings.token is None or bears(header, settings.token)


def bears(header: str, token: SecretStr | None) -> bool:
    return token is not None and hmac.compare_digest(
        header.encode(errors="replace"), f"Bearer {token.get_secret_value()}".encode()
    )


def claim_folder(folder: Path, owner: str) -> IO[str]:
    """Make a folder private, and lock it against a second `owner` for as long as the result stays open."""
    os.umask(0o077)
    folder.mkdir(parents=True, exist_ok=True)
    status = folder.stat()
    if status.st_mode & stat.S_ISVTX or status.st_uid != os.geteuid():
        raise Refused(f"{folder} is shared or belongs to another user; name a data folder of your own")
    folder.chmod(0o700)
    lock = (folder / f"{owner}.lock").open("w")
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        raise Refused(f"another `{owner}` is already using {folder}; stop it, or name another data folder") from None
    return lock
