//! The answer to a sender that has no path here. charon never sees such a sender.

/// RFC 7296 3.1, from the version on: IKEv2, IKE_SA_INIT, the initiator's request, message 0.
const REQUEST: [u8; 7] = [0x20, 34, 0x08, 0, 0, 0, 0];
/// From the next payload on: a response of 36 bytes, with a NO_PROPOSAL_CHOSEN notification (RFC 7296 3.10).
const RESPONSE: [u8; 20] = [41, 0x20, 34, 0x20, 0, 0, 0, 0, 0, 0, 0, 36, 0, 0, 0, 8, 0, 0, 0, 14];
/// No real request is shorter, and it keeps the answer from amplifying a forged one.
const SHORTEST_REQUEST: usize = 100;

/// Refuses an IKE_SA_INIT request as strongSwan does when it has no configuration for the sender.
pub(crate) fn refusal(request: &[u8]) -> Option<Vec<u8>> {
    let header = request.get(..SHORTEST_REQUEST)?;
    let length = u32::try_from(request.len()).ok()?.to_be_bytes();
    let opens = header[8..16] == [0; 8] && header[17..24] == REQUEST && header[24..28] == length;
    opens.then(|| [&header[..16], &RESPONSE].concat())
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn only_a_whole_request_is_answered_and_never_with_more_bytes() {
        let request = [&[7; 8][..], &[0; 8], &[33], &REQUEST, &200u32.to_be_bytes(), &[1; 172]].concat();
        let answer = refusal(&request).expect("an answer");
        assert_eq!((answer.len(), &answer[..8]), (36, &request[..8]));
        assert_eq!(refusal(&answer), None, "two tunnels would answer each other for ever");

        let mut random = StdRng::seed_from_u64(7);
        for _ in 0..5000 {
            let (mut mutated, at) = (request.clone(), random.random_range(0..40));
            mutated[at] ^= random.random_range(1..=255u8);
            assert_eq!(refusal(&mutated).is_some(), at == 16 || !(8..28).contains(&at), "byte {at}");
            assert_eq!(refusal(&request[..random.random_range(0..request.len())]), None);
        }
    }
}
