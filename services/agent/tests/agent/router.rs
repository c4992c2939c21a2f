//! A router that says exactly what a test tells it to.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use ixward_bgp::{AdjRibOut, AsnWidth, Attributes, Encoding, Family, Nlri, Origin, Update};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::harness::{FIRST_ASN, ROUTE_SERVER_ASN, within_deadline};

pub const OPEN: u8 = 1;
pub const UPDATE: u8 = 2;
pub const NOTIFICATION: u8 = 3;
pub const KEEPALIVE: u8 = 4;
pub const ROUTE_REFRESH: u8 = 5;

pub const RECEIVES_ADD_PATH: &[u8] = &[69, 8, 0, 1, 1, 1, 0, 2, 1, 1];
pub const SENDS_ADD_PATH: &[u8] = &[69, 8, 0, 1, 1, 2, 0, 2, 1, 2];
pub const ADD_PATH: &[u8] = &[69, 8, 0, 1, 1, 3, 0, 2, 1, 3];
/// Graceful restart of a router that only keeps the agent's routes, as BIRD and FRR do by default.
pub const HELPER: &[u8] = &[64, 2, 0, 0];

pub fn nlri(prefix: &str) -> Nlri {
    Nlri { prefix: prefix.parse().expect("a prefix"), path_id: 0 }
}

/// A route of the member at `index`.
pub fn route(index: u32, family: Family) -> Attributes {
    let next_hop = format!("{}{}", if family == Family::Ipv4 { "192.0.2." } else { "2001:db8::" }, index + 1);
    Attributes::new(Origin::Igp, &[FIRST_ASN + index], next_hop.parse().expect("an address"))
}

/// A route as an agent hands it to its router.
pub fn marked(route: &Attributes) -> Attributes {
    route.with_otc(ROUTE_SERVER_ASN)
}

/// Whether an OPEN holds this capability.
pub fn offers(open: &[u8], capability: &[u8]) -> bool {
    open.windows(capability.len()).any(|bytes| bytes == capability)
}

pub struct Router {
    stream: BufReader<TcpStream>,
    /// What it puts in its OPEN.
    pub id: [u8; 4],
    pub hold_time: u8,
    pub capabilities: Vec<u8>,
    sent: Option<AdjRibOut>,
    /// What it has been sent.
    pub table: BTreeMap<Nlri, Attributes>,
    pub ends_of_rib: Vec<Family>,
}

impl Router {
    pub fn on(stream: TcpStream) -> Self {
        let (stream, table, ends_of_rib) = (BufReader::new(stream), BTreeMap::new(), Vec::new());
        Self { stream, id: [192, 0, 2, 1], hold_time: 0, capabilities: Vec::new(), sent: None, table, ends_of_rib }
    }

    pub async fn connect(agent: SocketAddr) -> Self {
        Self::on(TcpStream::connect(agent).await.expect("the agent listens"))
    }

    /// The router of the member at `index`, in session with its agent.
    pub async fn established(agent: SocketAddr, index: u32) -> Self {
        Self::offering(agent, index, &[]).await
    }

    /// The same, with more capabilities than the two families and 4-byte ASNs.
    pub async fn offering(agent: SocketAddr, index: u32, capabilities: &[u8]) -> Self {
        let mut router = Self::connect(agent).await;
        router.capabilities = capabilities.into();
        router.open(index).await;
        router.confirm().await;
        router
    }

    /// A classic route server that the agent dials, once the OPENs are exchanged. Gives the agent's too.
    pub async fn classic(listener: &TcpListener, capabilities: &[u8]) -> (Self, Vec<u8>) {
        let mut server = Self::on(within_deadline("the agent dials", listener.accept()).await.expect("a connection").0);
        server.capabilities = capabilities.into();
        let open = server.open(ROUTE_SERVER_ASN - FIRST_ASN).await;
        (server, open)
    }

    /// Exchanges OPENs, and gives the agent's.
    pub async fn open(&mut self, index: u32) -> Vec<u8> {
        let asn = (FIRST_ASN + index).to_be_bytes();
        let capabilities = [&[1, 4, 0, 1, 0, 1, 1, 4, 0, 2, 0, 1, 65, 4], &asn[..], &self.capabilities].concat();
        let length = capabilities.len() as u8;
        let fixed = [4, asn[2], asn[3], 0, self.hold_time];
        self.send(OPEN, &[&fixed[..], &self.id, &[length + 2, 2, length], &capabilities].concat()).await;
        self.expect(OPEN).await
    }

    /// Exchanges the first KEEPALIVEs.
    pub async fn confirm(&mut self) {
        self.expect(KEEPALIVE).await;
        self.send(KEEPALIVE, &[]).await;
    }

    pub async fn send(&mut self, kind: u8, body: &[u8]) {
        let header = [&[0xff; 16][..], &(19 + body.len() as u16).to_be_bytes(), &[kind]].concat();
        self.stream.write_all(&[&header, body].concat()).await.expect("the agent reads");
    }

    pub async fn announce(&mut self, prefix: &str, attributes: &Attributes) {
        self.set(prefix, std::slice::from_ref(attributes)).await;
    }

    /// Makes these its routes for a prefix, under ADD-PATH if it offered to send that.
    pub async fn set(&mut self, prefix: &str, routes: &[Attributes]) {
        let encoding = self.encoding(SENDS_ADD_PATH);
        let rib = self.sent.get_or_insert_with(|| AdjRibOut::new(encoding, true));
        let messages = rib.update(vec![nlri(prefix).prefix], |_| routes.to_vec()).messages;
        self.stream.write_all(&messages).await.expect("the agent reads");
    }

    pub async fn end_of_rib(&mut self) {
        let messages = AdjRibOut::new(self.encoding(SENDS_ADD_PATH), true).end_of_rib().messages;
        self.stream.write_all(&messages).await.expect("the agent reads");
    }

    fn encoding(&self, one_way: &[u8]) -> Encoding {
        Encoding::recorded(AsnWidth::Four, [one_way, ADD_PATH].iter().any(|offer| offers(&self.capabilities, offer)))
    }

    /// The next message, unless the agent has closed the connection.
    pub async fn receive(&mut self) -> Option<(u8, Vec<u8>)> {
        let reading = async {
            let mut header = [0; 19];
            self.stream.read_exact(&mut header).await.ok()?;
            let mut body = vec![0; usize::from(u16::from_be_bytes([header[16], header[17]])) - 19];
            self.stream.read_exact(&mut body).await.ok()?;
            Some((header[18], body))
        };
        within_deadline("a message from the agent", reading).await
    }

    pub async fn expect(&mut self, kind: u8) -> Vec<u8> {
        let (received, body) = self.receive().await.expect("an open connection");
        assert_eq!(received, kind, "{body:02x?}");
        body
    }

    /// Applies UPDATEs until the condition holds. Any other message fails the test.
    pub async fn until(&mut self, condition: impl Fn(&Self) -> bool) {
        while !condition(self) {
            let encoding = self.encoding(RECEIVES_ADD_PATH);
            let update = Update::decode(&self.expect(UPDATE).await, encoding).expect("a readable UPDATE");
            assert_eq!(update.faults, []);
            for nlri in update.withdrawn {
                assert!(self.table.remove(&nlri).is_some(), "{nlri} was withdrawn but never sent");
            }
            for (attributes, routes) in update.announced {
                self.table.extend(routes.into_iter().map(|nlri| (nlri, attributes.clone())));
            }
            self.ends_of_rib.extend(update.end_of_rib);
        }
    }

    /// Reads to the end of the connection, and gives the codes of the NOTIFICATION, if one came last.
    pub async fn closed(mut self) -> Option<[u8; 2]> {
        let mut last = None;
        while let Some(message) = self.receive().await {
            last = Some(message);
        }
        last.filter(|(kind, _)| *kind == NOTIFICATION).map(|(_, body)| [body[0], body[1]])
    }

    pub async fn notified(self) -> [u8; 2] {
        self.closed().await.expect("a NOTIFICATION")
    }
}
