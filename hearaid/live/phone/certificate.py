"""The certificate that this computer signs for itself. Browsers open the microphone only over HTTPS."""

import os
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from hearaid.storage import atomic, user_folder, writing

_LIFE = timedelta(days=365)
"""iOS takes no more than 825 days. It also wants the address as an alternative name, and the use as a server."""
_MARGIN = timedelta(days=2)


def identity_file(ip: IPv4Address) -> Path:
    """The key and certificate for this address. They are kept, so that a phone that accepted them need not again."""
    folder = user_folder() / "phone"
    with writing(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / f"{ip}.pem"
    if not _usable(path):
        with atomic(path) as scratch:
            scratch.touch(mode=0o600, exist_ok=False)
            scratch.write_bytes(_new_identity(ip))
    return path


def server_context(identity: Path) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.load_cert_chain(identity)
    return context


def fingerprint(identity: Path) -> str:
    """As a browser shows it among the certificate's details."""
    return x509.load_pem_x509_certificate(identity.read_bytes()).fingerprint(hashes.SHA256()).hex(" ").upper()


def _usable(path: Path) -> bool:
    with suppress(OSError, ValueError):
        server_context(path)
        certificate, now = x509.load_pem_x509_certificate(path.read_bytes()), datetime.now(UTC)
        # A key that others could read is a secret no more. On Windows it is the user's folder that keeps them out.
        exposed = os.name == "posix" and path.stat().st_mode & 0o077
        return not exposed and certificate.not_valid_before_utc < now < certificate.not_valid_after_utc - _MARGIN
    return False


def _new_identity(ip: IPv4Address) -> bytes:
    key, start = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC) - _MARGIN
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, f"hearaid at {ip}")])
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(start + _LIFE)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip)]), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return secret + certificate.public_bytes(pem)
