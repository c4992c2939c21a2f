//! What a cache sends (RFC 8210 5).

use anyhow::{Context, Result, bail, ensure};
use ipnet::IpNet;
use ixward_vetting::Roa;
use rpki::rtr::{
    payload::{Action, Payload},
    pdu::{self, EndOfData, ErrorCode, Header},
};
use tokio::io::{AsyncRead, AsyncReadExt};

/// draft-ietf-sidrops-8210bis 5.
const MAX_LENGTH: usize = 65_535;
const HEADER_LENGTH: usize = size_of::<Header>();

pub enum Pdu {
    SerialNotify,
    CacheResponse,
    CacheReset,
    Roa(Action, Roa),
    Aspa(Action, AspaKey, Vec<u32>),
    RouterKey,
    EndOfData(EndOfData),
    Error(ErrorCode, String),
}

/// A customer, and the address-family flags of the earlier layout.
pub type AspaKey = (u32, u8);

/// Reads one PDU, with its header.
pub async fn read(stream: &mut (impl AsyncRead + Unpin)) -> Result<(Header, Pdu)> {
    let header = Header::read(stream).await.context("the connection ended")?;
    let length = header.length() as usize;
    ensure!((HEADER_LENGTH..=MAX_LENGTH).contains(&length), "it does not speak RTR: a PDU claims {length} bytes");
    let mut whole = vec![0; length];
    whole[..HEADER_LENGTH].copy_from_slice(header.as_ref());
    stream.read_exact(&mut whole[HEADER_LENGTH..]).await.context("the connection ended inside a PDU")?;
    let pdu = parse(header, &whole).await.with_context(|| format!("it sent a bad PDU of type {}", header.pdu()))?;
    Ok((header, pdu))
}

async fn parse(header: Header, mut whole: &[u8]) -> Result<Pdu> {
    let mut body = &whole[HEADER_LENGTH..];
    Ok(match header.pdu() {
        pdu::SerialNotify::PDU => Pdu::SerialNotify,
        pdu::CacheResponse::PDU => Pdu::CacheResponse,
        pdu::CacheReset::PDU => Pdu::CacheReset,
        pdu::RouterKey::PDU => Pdu::RouterKey,
        pdu::Error::PDU => Pdu::Error(ErrorCode(header.session()), error_text(body).unwrap_or_default()),
        EndOfData::PDU => Pdu::EndOfData(EndOfData::read_payload(header, &mut body).await?),
        pdu::Aspa::PDU => aspa(header, body)?,
        _ => {
            let Ok(Some(payload)) = pdu::Payload::read(&mut whole).await? else { bail!("the type is unknown") };
            let Ok((action, Payload::Origin(origin))) = payload.to_payload() else {
                bail!("its lengths are impossible")
            };
            let prefix = IpNet::new(origin.prefix.addr(), origin.prefix.prefix_len())?;
            Pdu::Roa(action, Roa { prefix, max_length: origin.prefix.resolved_max_len(), asn: origin.asn.into() })
        }
    })
}

/// draft-ietf-sidrops-8210bis 5.12 has had two layouts under one version number. The `rpki` crate misreads the
/// earlier, which Debian's StayRTR sends, and refuses a withdrawal in the later.
fn aspa(header: Header, body: &[u8]) -> Result<Pdu> {
    let (words, []) = body.as_chunks() else { bail!("it is cut short") };
    let (flags, families, customer, providers) = match (header.session().to_be_bytes(), words) {
        // Up to draft 10 the flags are in the body. Later, a PDU without them in its header has only the customer.
        ([0, 0], [[flags, families, high, low], customer, providers @ ..]) => {
            ensure!(providers.len() == usize::from(u16::from_be_bytes([*high, *low])), "it miscounts its providers");
            (*flags, *families, customer, providers)
        }
        ([flags, _], [customer, providers @ ..]) => (flags, 0, customer, providers),
        (_, []) => bail!("it has no customer"),
    };
    let providers = providers.iter().copied().map(u32::from_be_bytes).collect();
    Ok(Pdu::Aspa(Action::from_flags(flags), (u32::from_be_bytes(*customer), families), providers))
}

/// The text follows the PDU at fault, and each has its length in front.
fn error_text(body: &[u8]) -> Option<String> {
    let (length, rest) = body.split_first_chunk()?;
    let text = rest.get(u32::from_be_bytes(*length) as usize..)?.get(4..)?;
    Some(String::from_utf8_lossy(text).trim_end_matches('\0').chars().take(200).collect())
}
