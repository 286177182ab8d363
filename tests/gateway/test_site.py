from pathlib import Path

import pytest

from morava.errors import Refused
from morava_services.gateway.site import read_site
from rigs.peers import certificate
from rigs.processes import free_port, json_lines


def test_the_example_site_file_is_valid():
    site = read_site(Path(__file__).parents[2] / "deploy" / "site.toml")
    assert site.destinations[0].node == ("PACS", "pacs.example.org", 104)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("ae_title = ", "not valid TOML"),
        ('ae_title = "A NAME THAT IS TOO LONG"', "ae_title"),
        ("quiet_second = 3", "`quiet_second` is unknown; there are .*quiet_seconds"),
        ('dicom_host = "0.0.0.0"', "needs `senders`"),
        ('[[destinations]]\nto = "PACS:104"', "AET@HOST:PORT"),
        ('[[destinations]]\nto = "https://a:b@pacs.invalid/studies"', "authorization"),
        ('[[destinations]]\nto = "A@b:1"\nformats = ["pdf"]', "destinations.0.formats.0"),
        ('[[destinations]]\nto = "A@b:1"\nformat = []', "`destinations.0.format` is unknown; there are to, "),
        ('[tls]\ncert = "absent.pem"', "tls.cert"),
    ],
)
def test_a_wrong_site_file_names_the_key(tmp_path, text, cause):
    (tmp_path / "site.toml").write_text(text)
    with pytest.raises(Refused, match=cause):
        read_site(tmp_path / "site.toml")


def test_doctor_finds_a_silent_destination_a_full_disk_and_an_expiring_certificate(tmp_path, archive):
    cert, key = certificate(tmp_path, days=3)
    (tmp_path / "site.toml").write_text(
        f"""destinations = [{{to = "{archive.address}"}}, {{to = "GONE@127.0.0.1:{free_port()}"}}]
        limits.free_disk_mib = 1_000_000_000_000
        tls = {{cert = "{cert}", key = "{key}"}}"""
    )
    checks = json_lines("doctor", "--site", tmp_path / "site.toml", "--data", tmp_path / "data", expect=1)
    verdicts = [(check["name"].split()[0], check["ok"]) for check in checks]
    assert verdicts == [
        ("model", True),
        ("disk", False),
        ("certificate", False),
        ("destination", True),
        ("destination", False),
    ]
