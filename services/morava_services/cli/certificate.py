"""Certificates for a broker or a set of services that no authority vouches for."""

import datetime
import hashlib
import ipaddress
from collections.abc import Sequence
from pathlib import Path

_DAYS = 3650


def self_signed(host: str, folder: Path) -> tuple[Path, Path]:
    """The files of a certificate for `host` and loopback, and of its key. They are made once, so join files last."""
    stem = f"tls-{hashlib.sha256(host.encode()).hexdigest()[:12]}"
    certificate, key = folder / f"{stem}.pem", folder / f"{stem}.key"
    if not (certificate.exists() and key.exists()):
        write_certificate([host], certificate, key)
    return certificate, key


def write_certificate(hosts: Sequence[str], certificate: Path, key_file: Path) -> None:
    """Self-signed, for these names or addresses and for loopback."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    def named(host: str) -> x509.GeneralName:
        try:
            return x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            return x509.DNSName(host)

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Morava")])
    start, end = now - datetime.timedelta(1), now + datetime.timedelta(_DAYS)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), start, end)
        .add_extension(x509.SubjectAlternativeName([*map(named, hosts), named("127.0.0.1")]), critical=False)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    key_file.touch(0o600)
    key_file.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    certificate.write_bytes(signed.public_bytes(pem))
