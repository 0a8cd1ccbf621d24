import shutil
import subprocess
import threading
import time
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from antehoc import RefusedError

pytestmark = pytest.mark.skipif(
    not (shutil.which("ssh-keygen") and shutil.which("openssl")), reason="needs ssh-keygen and openssl"
)
AUTHORITY = """
[tsa]
default_tsa = ours
[ours]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
certs = chain.pem
signer_digest = sha256
default_policy = 1.2.3.4
digests = sha256
ess_cert_id_alg = sha256
[intermediate]
basicConstraints = critical, CA:true
keyUsage = critical, keyCertSign
[signer]
extendedKeyUsage = critical, timeStamping
"""


def shell(folder, line, given=b""):
    return subprocess.run(line.split(), cwd=folder, input=given, check=True, capture_output=True).stdout


def make_root(folder, name):
    shell(
        folder,
        f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
        f"-subj /CN={name} -keyout {name}.key -out {name}.pem",
    )
    return folder / f"{name}.pem"


def issue(folder, name, issuer):
    # The signer's certificate is the longest, so a token lists them out of DER's order.
    key = "rsa:2048" if name == "signer" else "ec -pkeyopt ec_paramgen_curve:P-256"
    request = shell(folder, f"openssl req -newkey {key} -nodes -subj /CN={name} -keyout {name}.key")
    shell(
        folder,
        f"openssl x509 -req -CA {issuer}.pem -CAkey {issuer}.key -set_serial {len(name)} "
        f"-extfile tsa.cnf -extensions {name} -out {name}.pem",
        request,
    )


@pytest.fixture
def keys(tmp_path):
    """For each of two people, a private key and an allowed-signers file."""
    for name in ("approver", "operator"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", tmp_path / name], check=True
        )
        (tmp_path / f"{name}.signers").write_text(f"{name} " + (tmp_path / f"{name}.pub").read_text())
    return tmp_path


@pytest.fixture(params=["root", "intermediate"])
def authority(tmp_path, request):
    """OpenSSL's timestamp authority, served on loopback. Its tokens carry their whole chain."""
    pytest.importorskip("rfc3161_client")
    root = make_root(tmp_path, "root")
    (tmp_path / "tsa.cnf").write_text(AUTHORITY)
    (tmp_path / "serial").write_text("01\n")
    issue(tmp_path, "intermediate", "root")
    issue(tmp_path, "signer", request.param)
    (tmp_path / "chain.pem").write_bytes(root.read_bytes() + (tmp_path / "intermediate.pem").read_bytes())

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            (tmp_path / "query").write_bytes(self.rfile.read(int(self.headers["Content-Length"])))
            reply = (
                b"no"
                if self.path == "/broken"
                else shell(tmp_path, "openssl ts -reply -config tsa.cnf -queryfile query")
            )
            self.send_response(200)
            self.end_headers()
            self.wfile.write(reply)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", root
        server.shutdown()


@pytest.fixture
def guarded(study, keys):
    return study(
        '[approval]\nsigners = "signers"', files={"signers": (keys / "approver.signers").read_text()}
    )


def test_only_a_listed_signer_can_approve(guarded, keys):
    with pytest.raises(RefusedError, match="nobody has signed"):
        guarded.freeze()
    guarded.approve(keys / "operator")
    with pytest.raises(RefusedError, match="not a listed signer"):
        guarded.freeze()
    guarded.approve(keys / "approver")
    assert guarded.freeze(by="someone else").by == "approver"
    assert guarded.audit().trust == "self-consistent"
    assert guarded.audit(signers=keys / "approver.signers").trust == "signed"
    assert "no key in" in guarded.audit(signers=keys / "operator.signers").problems[0]


def test_operator_cannot_change_the_rules(guarded, keys, edit):
    guarded.approve(keys / "approver")
    guarded.freeze()
    edit(guarded.paths.plan, '[approval]\nsigners = "signers"', "")
    shutil.copy(keys / "operator.signers", guarded.folder / "signers")
    for key in (None, "operator"):
        key and guarded.approve(keys / key)
        with pytest.raises(RefusedError, match="needs a signature"):
            guarded.amend("Take over")
    guarded.approve(keys / "approver")
    with pytest.raises(RefusedError, match="needs a signature"):
        guarded.amend("Hand over", keep=["score"])
    guarded.amend("Hand over")
    assert guarded.audit(signers=keys / "approver.signers").trust == "signed"


def test_key_counts_if_it_was_valid_when_the_plan_was_frozen(guarded, keys):
    def expiring(when):
        key = (keys / "approver.pub").read_text()
        (keys / "expiring").write_text(f'approver valid-before="{when.astimezone():%Y%m%d%H%M%S}" {key}')
        return keys / "expiring"

    guarded.approve(keys / "approver")
    frozen = datetime.fromisoformat(guarded.freeze().frozen_at)
    time.sleep(1.1)
    found = guarded.audit(signers=expiring(frozen))
    assert (found.trust, "has expired" in found.assurances[0]) == ("signed", True)
    assert "no key in" in guarded.audit(signers=expiring(frozen - timedelta(days=1))).problems[0]


def test_record_rebuilt_without_the_key_fails_against_the_signers(study, keys):
    rebuilt = study()
    rebuilt.freeze()
    assert not rebuilt.audit(signers=keys / "approver.signers").ok


def test_timestamp_counts_only_from_an_authority_that_the_auditor_trusts(study, authority, tmp_path):
    url, root = authority
    made = study()
    digest = made.freeze(timestamp=url).digest
    made.run(timestamp=url)
    found = made.audit(authority=root)
    assert (found.trust, len(found.assurances)) == ("timestamped", 2)
    assert made.audit().trust == "self-consistent"
    assert "no trusted authority" in made.audit(authority=make_root(tmp_path, "other")).problems[0]
    (tmp_path / "digest").write_text(digest)
    assert b"OK" in shell(
        tmp_path, "openssl ts -verify -data digest -in study/record/v1/timestamp.tsr -CAfile root.pem"
    )


def test_failed_timestamp_freezes_nothing(study, authority):
    made = study()
    with pytest.raises(RefusedError, match="gave no timestamp"):
        made.freeze(timestamp=authority[0] + "/broken")
    assert made.status().state == "draft"
