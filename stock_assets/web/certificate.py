"""The certificate with which the workbench is served to other machines."""

import ipaddress
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from stock_assets.config.home import Home
from stock_assets.storage.files import replacing

# Apple's browsers refuse a certificate that lasts longer than 825 days.
_LIFETIME = timedelta(days=800)
_RENEWED_BEFORE = timedelta(days=30)


def own_certificate(home: Home, host: str) -> Path:
    """Returns a PEM file with the home's key and its self-signed certificate. It is made when it is first needed."""
    path = home.path / "workbench.pem"
    if path.exists() and _read(path).not_valid_after_utc > datetime.now(UTC) + _RENEWED_BEFORE:
        return path
    key = ec.generate_private_key(ec.SECP256R1())
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    with replacing(path) as temporary:
        temporary.touch(mode=0o600)
        temporary.write_bytes(private + _signed(key, host).public_bytes(serialization.Encoding.PEM))
    return path


def fingerprint(path: Path) -> str:
    """Returns the SHA-256 fingerprint, as a browser shows it."""
    return _read(path).fingerprint(hashes.SHA256()).hex(":").upper()


def _read(path: Path) -> x509.Certificate:
    return x509.load_pem_x509_certificate(path.read_bytes())


def _signed(key: ec.EllipticCurvePrivateKey, host: str) -> x509.Certificate:
    owner = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "stock-assets workbench")])
    hosts = dict.fromkeys([host, socket.gethostname(), "localhost", "127.0.0.1"])
    names = [_subject_name(name) for name in hosts if name.isascii() and name != "0.0.0.0"]
    start = datetime.now(UTC) - timedelta(days=1)
    builder = x509.CertificateBuilder(owner, owner, key.public_key(), x509.random_serial_number())
    builder = builder.not_valid_before(start).not_valid_after(start + _LIFETIME)
    builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    builder = builder.add_extension(x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
    return builder.sign(key, hashes.SHA256())


def _subject_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
