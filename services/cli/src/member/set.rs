//! `ixward member set`.

use std::num::NonZeroU32;

use clap::builder::BoolishValueParser;
use ixward_directory::Asn;
use ixward_proto::registry::UpdateMemberRequest;

#[derive(clap::Args)]
pub struct Set {
    /// The member's AS number
    asn: Asn,
    #[command(flatten)]
    changes: Changes,
}

#[derive(clap::Args)]
#[group(required = true)]
struct Changes {
    /// Whether its ports relay routes to and from the classic route server. Both operators must say the same
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    gateway: Option<bool>,
    /// The most IPv4 prefixes that each port may announce, in place of the imported limit
    #[arg(long, value_name = "COUNT|imported", value_parser = parse_limit)]
    max_prefixes_ipv4: Option<u32>,
    /// The same for IPv6
    #[arg(long, value_name = "COUNT|imported", value_parser = parse_limit)]
    max_prefixes_ipv6: Option<u32>,
}

/// The registry takes 0 for the imported limit, which nobody who types 0 means.
fn parse_limit(text: &str) -> Result<u32, &'static str> {
    if text.eq_ignore_ascii_case("imported") {
        return Ok(0);
    }
    text.parse::<NonZeroU32>().map(u32::from).map_err(|_| "expected a number from 1 up, or `imported`")
}

impl From<Set> for UpdateMemberRequest {
    fn from(Set { asn, changes: Changes { gateway, max_prefixes_ipv4, max_prefixes_ipv6 } }: Set) -> Self {
        Self { asn: asn.0, gateway, max_prefixes_ipv4, max_prefixes_ipv6 }
    }
}
