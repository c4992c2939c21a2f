//! What a test needs to know of the lab. services/portal/e2e/stage.ts reads it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use ixward_directory::Side;
use ixward_e2e::Lab;
use ixward_lab::program;
use serde_json::{Map, Value, json};

use super::portals::{OPERATORS, USERS};
use super::web::Web;
use super::{BIRCHS_RULE, floods};
use crate::firewall;
use crate::stage::{BIRCH, MEMBERS};

/// Planted in routes, so that a test can look for them where they must not be.
pub const MED: u32 = 4_242_424;
pub const COMMUNITIES: [&str; 2] = ["64511:31337", "64511:271828:314159"];
pub const HIDDEN_ASN: u32 = 65551;

/// The file appears whole or not at all.
pub fn describe(lab: &Lab, web: &Web, file: &Path) -> Result<()> {
    let member = |position: usize| {
        let (router, console) = (lab.router(position), web.doors.consoles[position].url());
        let facts = json!({
            "name": router.profile.name,
            "asn": router.profile.asn,
            "address": router.host.station.ipv4(),
            "prefix": floods::prefix(position),
            "target": floods::target(position),
            "console": console,
            "socket": router.file("agent.sock"),
        });
        (router.profile.name.to_lowercase(), facts)
    };
    let by_operator = |facts: &dyn Fn(Side) -> Value| -> Map<_, _> {
        Side::BOTH.into_iter().map(|side| (OPERATORS[side.index()].into(), facts(side))).collect()
    };
    let registry = |side| {
        let registry = &lab.registries[side];
        json!({"endpoint": registry.address.endpoint, "ca": registry.address.ca, "env": registry.folder.join("admin.env")})
    };
    let mut private = vec![MED.to_string(), HIDDEN_ASN.to_string(), floods::target(BIRCH).to_string()];
    private.extend(COMMUNITIES.into_iter().chain(firewall::SECRETS).chain([BIRCHS_RULE]).map(String::from));
    let description = json!({
        "folder": lab.folder,
        "bin": program("ixward")?.parent(),
        "prometheus": web.doors.prometheus.url(),
        "portals": by_operator(&|side| json!(web.doors.portals[side.index()].tls_url())),
        "registries": by_operator(&registry),
        "users": Map::from_iter(USERS.map(|user| (user.key.into(), json!(user.email)))),
        "members": Map::from_iter((0..MEMBERS.len()).map(member)),
        "private": private,
    });
    let draft = file.with_extension("draft");
    let written = fs::write(&draft, format!("{description:#}\n")).and_then(|()| fs::rename(&draft, file));
    written.with_context(|| format!("cannot write {}", file.display()))
}
