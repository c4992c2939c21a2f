//! `ixward audit`: who changed what at a registry.

use anyhow::Result;
use ixward_directory::Asn;
use ixward_proto::registry as proto;
use serde::Serialize;

use crate::{
    output::{Output, Row, joined, or_dash},
    registry::{Client, Connection, PAGE_SIZE, print_pages},
    values::time_in,
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this member's events
    #[arg(long)]
    asn: Option<Asn>,
    /// Only the newest N events
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(Arguments { asn, limit, output, connection }: Arguments) -> Result<()> {
    let (registry, mut left) = (connection.open().await?, limit.unwrap_or(u32::MAX));
    let page = async |page_token| {
        let (page_size, asn) = (left.min(PAGE_SIZE), asn.map_or(0, |asn| asn.0));
        let request = proto::ListAuditEventsRequest { page_size, page_token, asn, ..Default::default() };
        let page = registry.ask(Client::list_audit_events, request).await?;
        left = left.saturating_sub(page.events.len().try_into()?);
        Ok((page.events, if left == 0 { String::new() } else { page.next_page_token }))
    };
    print_pages::<_, Event>(output, page).await
}

#[derive(Serialize)]
struct Event {
    id: u64,
    time: String,
    actor: String,
    action: String,
    asn: Option<u32>,
    detail: String,
}

impl From<proto::AuditEvent> for Event {
    fn from(proto::AuditEvent { id, time, actor, action, asn, detail }: proto::AuditEvent) -> Self {
        Self { id, time: time_in(time), actor, action, asn: Some(asn).filter(|&asn| asn != 0), detail }
    }
}

impl Row for Event {
    const HEADINGS: &[&str] = &["TIME", "ACTOR", "ACTION", "MEMBER", "DETAIL"];

    fn cells(&self) -> Vec<String> {
        let member = joined(self.asn.map(Asn).as_slice());
        vec![self.time.clone(), self.actor.clone(), self.action.clone(), member, or_dash(&self.detail)]
    }
}
