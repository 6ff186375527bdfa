"""The address rule and the operator's settings, as pure functions. Nothing here opens a socket."""

from ipaddress import IPv4Address, IPv6Address, ip_address

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hived.config import Settings
from hived.domain.errors import StartupError
from hived.vaults.access import Rules
from hived.vaults.sources.addresses import is_public

NOT_PUBLIC = """
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 100.100.100.200 127.0.0.1 127.255.0.9 168.63.129.16 169.254.169.254 172.16.0.1
    172.31.255.255 192.0.0.192 192.0.2.1 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fe80::1%eth0 fec0::1 fc00::1 fd00:ec2::254 ff02::1 ff0e::1 2001:db8::1 100::1 64:ff9b:1::808:808
    2001:0:4136:e378:8000:63bf:3fff:fdd2 2606:4700::5efe:10.0.0.1 2606:4700::200:5efe:127.0.0.1
""".split()  # noqa: SIM905


@pytest.mark.parametrize("address", NOT_PUBLIC)
def test_addresses_beyond_the_public_internet_are_refused(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", ["1.1.1.1", "172.32.0.1", "100.128.0.1", "2606:4700::1111", "64:ff9b::1.1.1.1"])
def test_public_addresses_pass(address):
    assert is_public(ip_address(address))


@settings(derandomize=True, max_examples=200)
@given(st.ip_addresses(v=4) | st.sampled_from([IPv4Address(a) for a in NOT_PUBLIC if ":" not in a]))
def test_an_embedded_address_counts_as_what_it_embeds(inner):
    forms = [IPv6Address(f"{prefix}{inner}") for prefix in ("::ffff:", "::ffff:0:", "::", "64:ff9b::")]
    forms.append(IPv6Address(b"\x20\x02" + inner.packed + bytes(9) + b"\x01"))
    assert {is_public(form) for form in forms} == {is_public(inner)}


def test_an_allowed_host_matches_its_name_and_port_exactly():
    access = Rules(Settings(vault_allow_host=["Wiki.test", "git.test:8443", "[::1]:81"])).access("any")
    assert all(map(access.allows, [("wiki.test", 443), ("wiki.test", 80), ("git.test", 8443), ("::1", 81)]))
    assert not any(map(access.allows, [("git.test", 443), ("a.wiki.test", 443), ("wiki.test.example", 443)]))


def test_a_token_belongs_to_one_organisation_host_and_port():
    rules = Rules(Settings(vault_tokens="acme@git.test=abc==, beta@git.test:8443=def,"))
    assert rules.access("acme").token(("git.test", 443)) == "abc=="
    assert rules.access("acme").token(("git.test", 8443)) is None
    assert rules.access("beta").token(("git.test", 8443)) == "def"
    assert rules.access("gamma").token(("git.test", 443)) is None
    assert "abc" not in repr(rules.access("acme"))


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ({"vault_allow_host": ["https://wiki.test/"]}, "--vault-allow-host"),
        ({"vault_root": ["/srv/notes"]}, "--vault-root"),
        ({"vault_tokens": "hunter2"}, "HIVED_VAULT_TOKENS, entry 1"),
        ({"vault_tokens": "acme=hunter2"}, "HIVED_VAULT_TOKENS, entry 1"),
        ({"vault_s3_keys": "acme=hunter2"}, "HIVED_VAULT_S3_KEYS, entry 1.*KEY_ID:SECRET"),
        ({"vault_tokens": "a@b=c,acme@https://git.test=hunter2"}, "HIVED_VAULT_TOKENS, entry 2"),
    ],
)
def test_a_malformed_setting_stops_the_start_and_shows_no_token(setting, named):
    with pytest.raises(StartupError, match=named) as error:
        Rules(Settings(**setting))
    assert "hunter2" not in str(error.value)
