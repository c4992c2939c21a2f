//! `ixward member disputes`.

use anyhow::Result;
use ixward_directory::Asn;
use ixward_proto::registry as proto;
use serde::Serialize;

use crate::{
    output::{Output, Row, joined, or_dash},
    registry::{Client, PAGE_SIZE, Registry, print_pages},
    values::word_in,
};

pub async fn list(registry: &Registry, output: Output) -> Result<()> {
    let page = async |page_token| {
        let request = proto::ListDisputesRequest { page_size: PAGE_SIZE, page_token };
        registry.ask(Client::list_disputes, request).await.map(|page| (page.disputes, page.next_page_token))
    };
    print_pages::<_, Dispute>(output, page).await
}

#[derive(Serialize)]
struct Dispute {
    kind: String,
    asn: Option<u32>,
    address: String,
    held: bool,
    detail: String,
}

impl From<proto::Dispute> for Dispute {
    fn from(dispute: proto::Dispute) -> Self {
        let (kind, asn) =
            (word_in(dispute.kind().as_str_name(), "DISPUTE_KIND_"), Some(dispute.asn).filter(|&asn| asn != 0));
        Self { kind, asn, address: dispute.address, held: dispute.held, detail: dispute.detail }
    }
}

impl Row for Dispute {
    const HEADINGS: &[&str] = &["MEMBER", "PORT", "KIND", "HELD", "DETAIL"];

    fn cells(&self) -> Vec<String> {
        let (member, held) = (joined(self.asn.map(Asn).as_slice()), if self.held { "yes" } else { "no" });
        vec![member, or_dash(&self.address), self.kind.clone(), held.into(), self.detail.clone()]
    }
}
