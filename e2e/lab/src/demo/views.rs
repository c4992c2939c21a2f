//! What the two route servers tell their operators, side by side.

use std::collections::VecDeque;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use ixward_directory::Side;
use ixward_lab::Servers;
use ixward_proto::routes::operator_service_client::OperatorServiceClient;
use ixward_proto::routes::{ListSealedRoutesRequest, ListSealedRoutesResponse, SealedRouteView};
use tonic::Streaming;

/// One route, as both servers see it.
#[derive(Clone)]
pub struct View {
    pub asn: u32,
    pub address: String,
    pub prefix: String,
    pub origin: u32,
    pub sealed_bytes: usize,
    /// Each server's share of the export bits, by position.
    pub shares: [Vec<bool>; 2],
}

impl View {
    /// The export bits, which nobody but a lab that runs both servers can work out.
    pub fn audience(&self) -> Vec<bool> {
        self.shares[0].iter().zip(&self.shares[1]).map(|(a, b)| a ^ b).collect()
    }

    /// The announcer, the prefix, the origin and the size: all that a server has in clear.
    pub fn cells(&self) -> Vec<String> {
        let origin = if self.origin == 0 { "-".into() } else { format!("AS{}", self.origin) };
        vec![format!("AS{}", self.asn), self.prefix.clone(), origin, format!("{} bytes", self.sealed_bytes)]
    }
}

/// The headings of [`View::cells`].
pub const HEADINGS: [&str; 4] = ["<From", "<Prefix", "<Origin", ">Sealed"];

pub fn digits(bits: &[bool], separator: &str) -> String {
    bits.iter().map(|&bit| if bit { "1" } else { "0" }).collect::<Vec<_>>().join(separator)
}

/// Visits every route, oldest first. Fails unless the servers hold the same ones.
pub async fn for_each(servers: &Servers, mut visit: impl FnMut(View)) -> Result<()> {
    let mut a = Listing::open(&servers.server_socket(Side::A)).await?;
    let mut b = Listing::open(&servers.server_socket(Side::B)).await?;
    loop {
        let (a, b) = match (a.next().await?, b.next().await?) {
            (Some(a), Some(b)) => (a, b),
            (None, None) => return Ok(()),
            _ => bail!("one server holds more routes than the other"),
        };
        ensure!((&a.prefix, &a.sealed) == (&b.prefix, &b.sealed), "the servers disagree about {}", a.prefix);
        let shares = [&a, &b].map(|route| {
            let bits = route.export_share.iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1));
            bits.take(route.width as usize).collect()
        });
        visit(View {
            asn: a.announcer_asn,
            address: a.announcer_address,
            prefix: a.prefix,
            origin: a.origin_asn,
            sealed_bytes: a.sealed.len(),
            shares,
        });
    }
}

struct Listing {
    pages: Streaming<ListSealedRoutesResponse>,
    page: VecDeque<SealedRouteView>,
}

impl Listing {
    async fn open(socket: &Path) -> Result<Self> {
        let client = OperatorServiceClient::new(ixward_transport::connect_local(socket).await?);
        let pages = client.max_decoding_message_size(usize::MAX).list_sealed_routes(ListSealedRoutesRequest {}).await?;
        Ok(Self { pages: pages.into_inner(), page: VecDeque::new() })
    }

    async fn next(&mut self) -> Result<Option<SealedRouteView>> {
        while self.page.is_empty() {
            let Some(page) = self.pages.message().await? else { break };
            self.page = page.routes.into();
        }
        Ok(self.page.pop_front())
    }
}
