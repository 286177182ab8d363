"""Makes the compose project's passwords and certificate, once, and gives each container only those that it needs."""

import secrets
import sys
from pathlib import Path

from morava_services.cli.catalogue import SERVICES
from morava_services.cli.certificate import write_certificate

SHARES = {
    "services": ("token", "metrics-token", "nats-password", "tls.crt", "tls.key"),
    "workers": ("worker-token", "metrics-token", "nats-worker-password", "tls.crt"),
    "nats": ("nats-password", "nats-worker-password", "tls.crt", "tls.key"),
    "orthanc": ("orthanc-password",),
    "prometheus": ("metrics-token",),
    "grafana": ("grafana-password",),
}


def main(root: Path) -> None:
    if not (root / "services" / "tls.crt").exists():
        write_certificate(["nats", "localhost", *SERVICES], root / "services/tls.crt", root / "services/tls.key")
    for name in {name for names in SHARES.values() for name in names}:
        files = [root / share / name for share, names in SHARES.items() if name in names]
        # A letter first, or NATS would read the password as a number.
        secret = next((file.read_text() for file in files if file.exists()), f"m{secrets.token_hex(24)}")
        for file in files:
            if not file.exists():
                file.write_text(secret)
            file.chmod(0o444)  # Each image has another user; what keeps a share private is who mounts it.


if __name__ == "__main__":
    main(Path(sys.argv[1]))
