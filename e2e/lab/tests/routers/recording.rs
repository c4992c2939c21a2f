//! Every UPDATE that a router received, as the router recorded it and `bgpdump` reads it.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use ipnet::IpNet;
use ixward_e2e::{Router, eventually, output};

pub struct Message {
    pub prefix: IpNet,
    /// `None` for a withdrawal.
    pub announced: Option<Announced>,
}

pub struct Announced {
    pub med: u32,
    /// The attributes that `bgpdump` does not know, each as `type:flags:value` in hexadecimal.
    pub unknown: String,
}

/// One message for each prefix of each UPDATE, oldest first.
pub fn read(router: &Router) -> Result<Vec<Message>> {
    let listing = output(Command::new("bgpdump").args(["-q", "-m", "-u"]).arg(router.recording()))?;
    let updates = listing.lines().filter(|line| !line.contains("|STATE|"));
    updates.map(|line| parse(line).with_context(|| format!("cannot read bgpdump's line {line}"))).collect()
}

fn parse(line: &str) -> Option<Message> {
    let mut fields: Vec<_> = line.split('|').collect();
    if fields[0].ends_with("_AP") && fields.len() > 6 {
        // The path identifier.
        fields.remove(6);
    }
    let announced = match *fields.get(2)? {
        "W" => None,
        _ => Some(Announced { med: fields.get(10)?.parse().ok()?, unknown: fields.get(14)?.trim().to_owned() }),
    };
    Some(Message { prefix: fields.get(5)?.parse().ok()?, announced })
}

/// What a router was told about a prefix: `A` for a run of announcements, and `W` for each withdrawal.
pub fn history(router: &Router, prefix: IpNet) -> Result<String> {
    let messages = read(router)?.into_iter().filter(|message| message.prefix == prefix);
    let mut letters: Vec<_> = messages.map(|message| if message.announced.is_some() { 'A' } else { 'W' }).collect();
    letters.dedup_by(|next, last| (*last, *next) == ('A', 'A'));
    Ok(letters.into_iter().collect())
}

/// The prefixes that a router was sent withdrawals for.
pub fn withdrawals(router: &Router) -> Result<Vec<IpNet>> {
    Ok(read(router)?.iter().filter(|message| message.announced.is_none()).map(|message| message.prefix).collect())
}

/// Waits until a router has recorded an announcement of `prefix` that is as `wanted`.
pub fn await_announcement(router: &Router, prefix: IpNet, wanted: impl Fn(&Announced) -> bool) -> Result<()> {
    eventually(&format!("{} to record {prefix}", router.profile.name), || {
        let messages = read(router)?.into_iter().filter(|message| message.prefix == prefix);
        ensure!(messages.filter_map(|message| message.announced).any(|seen| wanted(&seen)), "no such announcement");
        Ok(())
    })
}
