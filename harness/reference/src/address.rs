//! Tells public addresses from internal ones.

use std::net::IpAddr;

/// False for the special-purpose ranges of RFC 6890, and for multicast.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let is_special = matches!(
                address.octets(),
                [0 | 127 | 224.., ..] | [100, 64..128, ..] | [192, 0, 0, _] | [192, 88, 99, _] | [198, 18 | 19, ..]
            );
            !(is_special || address.is_private() || address.is_link_local() || address.is_documentation())
        }
        // Global unicast, less the protocol assignments, documentation and 6to4.
        IpAddr::V6(address) => match address.segments() {
            [0x2001, ..0x200 | 0xdb8, ..] | [0x2002, ..] => false,
            [first, ..] => (0x2000..0x3fff).contains(&first),
        },
    }
}
