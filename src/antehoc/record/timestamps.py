"""RFC 3161 timestamps: a third party's word that a hash existed at a certain time."""

import hashlib
import re
from datetime import datetime
from http.client import HTTPException
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

from antehoc.errors import InputError, RefusedError, require_extra

_MAX_REPLY = 2**20
_CERTIFICATES = 0xA0


def request_token(url: str, subject: str) -> bytes:
    """Ask the authority at `url` to timestamp a hash. It is sent only a hash of that hash."""
    check_authority(url)
    from rfc3161_client import HashAlgorithm, TimestampRequestBuilder

    builder = TimestampRequestBuilder().data(subject.encode()).hash_algorithm(HashAlgorithm.SHA256)
    query = builder.cert_request(cert_request=True).build().as_bytes()
    try:
        with urlopen(
            Request(url, query, {"Content-Type": "application/timestamp-query"}), timeout=30
        ) as reply:
            token = reply.read(_MAX_REPLY)
        token_time(token, subject)
    except (OSError, HTTPException, ValueError) as error:
        raise RefusedError(f"{url}: gave no timestamp: {error}") from None
    return token


def check_authority(url: str) -> None:
    require_extra("timestamp", "rfc3161_client")
    if not url.startswith(("https://", "http://")):
        raise InputError(f'--timestamp takes the http or https address of an authority, not "{url}"')


def read_roots(path: Path) -> list[Any]:
    """The certificates of the authorities that an auditor trusts."""
    from cryptography import x509

    if [int(part) for part in re.findall(r"\d+", version("rfc3161-client"))] < [1, 0, 9]:
        raise InputError("--authority needs rfc3161-client 1.0.9 or later; earlier ones trust any token")
    try:
        return x509.load_pem_x509_certificates(path.read_bytes())
    except ValueError:
        raise InputError(f"{path}: holds no PEM certificate") from None


def token_time(token: bytes, subject: str, roots: list[Any] | None = None) -> datetime:
    """When a token says that `subject` existed; a `ValueError` if it does not say so.

    Anyone can make a token. It means something only if it is checked against trusted `roots`.
    """
    from rfc3161_client import VerificationError, VerifierBuilder, decode_timestamp_response

    response = decode_timestamp_response(_with_sorted_certificates(token))
    if response.status != 0:
        raise ValueError("the authority refused the request")
    if response.tst_info.message_imprint.message != hashlib.sha256(subject.encode()).digest():
        raise ValueError("the token is for another hash")
    if roots:
        try:
            VerifierBuilder(roots=roots).build().verify_message(response, subject.encode())
        except VerificationError as error:
            raise ValueError(f"no trusted authority signed the token ({error})") from None
    return response.tst_info.gen_time


def _with_sorted_certificates(token: bytes) -> bytes:
    """Authorities list certificates along the chain, and the parser demands DER's order. None is signed."""
    try:
        signed_data = _elements(_elements(_elements(token)[1])[1])[0]
        certificates = next(each for each in _elements(signed_data) if each[0] == _CERTIFICATES)
        listed = _elements(certificates)
    except (IndexError, StopIteration):
        return token
    return token.replace(b"".join(listed), b"".join(sorted(listed)))


def _elements(value: bytes) -> list[bytes]:
    """What a constructed ASN.1 value holds, each element with its tag and length."""

    def extent(at: int) -> tuple[int, int]:
        digits = value[at + 1] - 0x80
        start = at + 2 + max(digits, 0)
        return start, start + (int.from_bytes(value[at + 2 : start]) if digits >= 0 else value[at + 1])

    (at, end), found = extent(0), []
    while at < end:
        found.append(value[at : (at := extent(at)[1])])
    return found
