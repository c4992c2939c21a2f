//! Cutting a stream into messages, with the checks of RFC 4271 6.1.

use bgpkit_parser::models::{BgpError, BgpMessageType, MessageHeaderError};
use bytes::{Bytes, BytesMut};

use super::Ended;
use crate::message::{HEADER_SIZE, MARKER, MAX_SIZE};

/// Takes the first message, header included, once all of it is there.
pub fn take(input: &mut BytesMut) -> Result<Option<(BgpMessageType, Bytes)>, Ended> {
    let Some(&[ref marker @ .., high, low, code]) = input.first_chunk::<HEADER_SIZE>() else { return Ok(None) };
    let refuse = |error, data: &[u8], cause: String| Err(Ended::new(BgpError::MessageHeaderError(error), data, cause));
    if *marker != MARKER {
        return refuse(MessageHeaderError::CONNECTION_NOT_SYNCHRONIZED, &[], "a message lacks BGP's marker".into());
    }
    let Ok(kind) = BgpMessageType::try_from(code) else {
        return refuse(MessageHeaderError::BAD_MESSAGE_TYPE, &[code], format!("a message is of unknown type {code}"));
    };
    let sizes = match kind {
        BgpMessageType::OPEN => 29..=MAX_SIZE,
        BgpMessageType::UPDATE | BgpMessageType::ROUTE_REFRESH => 23..=MAX_SIZE,
        BgpMessageType::NOTIFICATION => 21..=MAX_SIZE,
        BgpMessageType::KEEPALIVE => HEADER_SIZE..=HEADER_SIZE,
    };
    let size = u16::from_be_bytes([high, low]).into();
    if !sizes.contains(&size) {
        let cause = format!("a message of type {kind:?} cannot be {size} bytes long");
        return refuse(MessageHeaderError::BAD_MESSAGE_LENGTH, &[high, low], cause);
    }
    Ok((input.len() >= size).then(|| (kind, input.split_to(size).freeze())))
}
