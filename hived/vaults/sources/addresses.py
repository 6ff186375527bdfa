"""The address rule, as a pure function: a caller may have the daemon connect only to the public internet."""

from ipaddress import IPv4Address, IPv6Address, ip_network

Address = IPv4Address | IPv6Address

# `is_global` passes these in some Python versions. The last is the host's own service on every Azure machine.
_NOT_PUBLIC = [ip_network(n) for n in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "3fff::/20", "168.63.129.16/32")]
_GLOBAL_UNICAST = ip_network("2000::/3")
# Mapped, translated, compatible and NAT64 addresses: other spellings of the IPv4 address in their last 32 bits.
_CARRIERS = [ip_network(n) for n in ("::ffff:0:0/96", "::ffff:0:0:0/96", "::/96", "64:ff9b::/96")]
_ISATAP_MARKS = (b"\x00\x00\x5e\xfe", b"\x02\x00\x5e\xfe")


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        last_bits = IPv4Address(address.packed[12:])
        if any(address in carrier for carrier in _CARRIERS):
            return is_public(last_bits)
        if address.sixtofour is not None:
            return is_public(address.sixtofour)
        if address not in _GLOBAL_UNICAST or (address.packed[8:12] in _ISATAP_MARKS and not is_public(last_bits)):
            return False
    return address.is_global and not address.is_multicast and not any(address in network for network in _NOT_PUBLIC)
