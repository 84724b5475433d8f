"""Addresses, the certificate, the code and the allowances. Nothing here opens a socket."""

import os
from datetime import timedelta
from ipaddress import IPv4Address

import pytest
from cryptography import x509

from hearaid.errors import InputError
from hearaid.live.phone import certificate
from hearaid.live.phone.addresses import Address, by_preference, choose_address
from hearaid.live.phone.admission import Allowance, Pairing, Refusal
from tests.phone.rig import LOOPBACK


def interfaces(**addresses):
    return by_preference([Address(IPv4Address(ip), name) for name, ip in addresses.items()])


@pytest.mark.parametrize(
    ("addresses", "default"),
    [
        ({"lo": "127.0.0.1", "docker0": "172.17.0.1", "eth0": "10.0.0.5", "wlp2s0": "192.168.1.7"}, "wlp2s0"),
        ({"vEthernet (WSL)": "172.20.0.1", "Ethernet": "192.168.1.7", "Loopback": "127.0.0.1"}, "Ethernet"),
        ({"lo0": "127.0.0.1", "utun3": "10.8.0.2", "en5": "169.254.3.4", "en7": "172.20.10.2"}, "en7"),
        ({"wlan0": "11.1.2.3", "tun0": "10.8.0.2", "lo": "127.0.0.1"}, "lo"),
    ],
)
def test_the_default_address_is_on_a_real_private_network_and_never_a_public_one(addresses, default):
    chosen = choose_address(interfaces(**addresses), None)
    assert chosen.interface == default
    assert bool(chosen.caution) == (default == "lo")


def test_only_an_address_of_this_computer_can_be_chosen():
    own = interfaces(lo="127.0.0.1", wlan0="192.168.1.7", eth0="11.1.2.3")
    assert choose_address(own, " WLAN0") == choose_address(own, "192.168.1.7") == own[0]
    assert "internet" in choose_address(own, "eth0").caution
    for wrong in ("0.0.0.0", "", "192.168.1.8"):
        with pytest.raises(InputError, match=r"not an address of this computer.*192\.168\.1\.7 \(wlan0\)"):
            choose_address(own, wrong)
    with pytest.raises(InputError, match="no network"):
        choose_address([], None)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_the_key_is_private_and_kept_until_it_is_exposed_damaged_or_old(monkeypatch):
    umask = os.umask(0)
    try:
        path = certificate.identity_file(LOOPBACK.ip)
    finally:
        os.umask(umask)
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    made = x509.load_pem_x509_certificate(first := path.read_bytes())
    assert made.not_valid_after_utc - made.not_valid_before_utc <= timedelta(days=825)
    assert certificate.identity_file(LOOPBACK.ip).read_bytes() == first
    for spoil in (
        lambda: path.chmod(0o644),
        lambda: path.write_bytes(first[:100]),
        lambda: monkeypatch.setattr(certificate, "_MARGIN", timedelta(days=364)),
    ):
        before = path.read_bytes()
        spoil()
        assert certificate.identity_file(LOOPBACK.ip).read_bytes() not in (before, first[:100])
        assert path.stat().st_mode & 0o777 == 0o600


def test_a_code_works_once_and_expires_but_its_phone_stays():
    now = 0
    used, unused = Pairing(300, lambda: now), Pairing(300, lambda: now)
    assert len(used.code) >= 22
    assert not used.knows("")
    for wrong in ("", unused.code, used.code[:-1], "é" * 22):
        with pytest.raises(Refusal, match="not the one"):
            used.redeem(wrong)
    token = used.redeem(used.code)
    with pytest.raises(Refusal, match="used"):
        used.redeem(used.code)
    now = 300
    with pytest.raises(Refusal, match="expired"):
        unused.redeem(unused.code)
    assert used.knows(token)
    assert not used.knows(used.code)
    assert not unused.knows(token)


def test_an_allowance_refills_but_cannot_be_saved_up():
    now = 0
    allowance = Allowance(2, 5, lambda: now)
    now = 1000
    allowance.spend(5)
    with pytest.raises(Refusal):
        allowance.spend()
    now += 1
    allowance.spend(2)
    with pytest.raises(Refusal):
        allowance.spend()
