//! Ways to use the fuzzer's bytes.

/// Several messages, each after its length in two bytes. A length that is too great takes the rest.
pub fn split(mut data: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (length, rest) = data.split_first_chunk::<2>()?;
        let (message, rest) = rest.split_at(usize::from(u16::from_be_bytes(*length)).min(rest.len()));
        data = rest;
        Some(message)
    })
}

/// The reverse of [`split`].
pub fn join(messages: &[Vec<u8>]) -> Vec<u8> {
    messages.iter().flat_map(|message| [&(message.len() as u16).to_be_bytes()[..], &message[..]].concat()).collect()
}

/// A copy with one bit flipped. The bytes decide which, so that a finding can be repeated.
pub fn changed(bytes: &[u8]) -> Vec<u8> {
    let hash = bytes.iter().fold(0_usize, |hash, &byte| hash.wrapping_mul(31).wrapping_add(usize::from(byte)));
    let (mut copy, bit) = (bytes.to_vec(), hash % (8 * bytes.len()));
    copy[bit / 8] ^= 1 << (bit % 8);
    copy
}
