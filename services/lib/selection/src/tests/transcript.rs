//! What a server sees of a member's ties.

use ixward_directory::Position;
use rand::{SeedableRng, rngs::StdRng};

use super::{
    agents::{run_epoch, voter},
    world::{World, agent, terms},
};
use crate::{
    agent::{Survey, Voter},
    load::Class,
};

const WIDTH: u32 = 12;

type Transcript = Vec<(String, Vec<u8>)>;

/// Each server's transcript of three epochs, in which member 0 is `subject`.
fn transcripts(subject: Voter, class: fn(u32) -> u8) -> [Transcript; 2] {
    let others = (1..WIDTH).map(|port| (agent(port), voter(WIDTH, &[&[0, 11]])));
    let mut voters: Vec<_> = [(agent(0), subject)].into_iter().chain(others).collect();
    let mut world = World::new([terms(16); 2], &(0..WIDTH).map(class).map(Class).collect::<Vec<_>>());
    let mut rng = StdRng::seed_from_u64(3);
    for _ in 0..3 {
        run_epoch(&mut world, &mut voters, &mut rng);
    }
    world.servers.map(|server| server.machine.transcript)
}

fn shapes(transcripts: &[Transcript; 2]) -> [Vec<(&str, usize)>; 2] {
    transcripts.each_ref().map(|messages| messages.iter().map(|(what, bytes)| (what.as_str(), bytes.len())).collect())
}

fn uneven(port: u32) -> u8 {
    port as u8 % 4
}

#[test]
fn the_shape_is_the_same_for_no_one_or_many_ties_any_policy_and_any_load() {
    let pairs: Vec<[Position; 2]> = (1..WIDTH).flat_map(|low| (low + 1..WIDTH).map(move |high| [low, high])).collect();
    let many: Vec<&[Position]> = pairs.iter().map(|pair| &pair[..]).collect();
    let mut silent = Voter::default();
    silent.set_survey(Survey::default());

    let none = transcripts(voter(WIDTH, &[]), uneven);
    for kind in ["sent note", "call", "ballot", "received matrix", "received round", "answer"] {
        assert!(none.iter().all(|messages| messages.iter().any(|(what, _)| what.starts_with(kind))), "{kind}");
    }
    for other in [
        transcripts(voter(WIDTH, &[&[3, 4]]), uneven),
        transcripts(voter(WIDTH, &many), uneven),
        transcripts(silent, uneven),
        transcripts(voter(WIDTH, &[]), |_| 3),
    ] {
        assert_eq!(shapes(&other), shapes(&none));
        assert!(other != none, "the contents must differ, or the test compares nothing");
    }
}

#[test]
fn a_ballot_of_dummies_looks_random_to_server_b() {
    let [_, seen] = transcripts(voter(0, &[]), uneven);
    let ballots: Vec<_> = seen.iter().filter(|(what, _)| what.starts_with("ballot of AgentId { member: 0,")).collect();
    // 33 rows of two bytes end the message.
    let shares: Vec<_> = ballots.iter().map(|(_, bytes)| &bytes[bytes.len() - 66..]).collect();
    let ones: u32 = shares.concat().iter().map(|byte| byte.count_ones()).sum();
    assert!((700..884).contains(&ones), "{ones} of 1,584 bits are set");
    assert!(shares[0] != shares[1] && shares[1] != shares[2]);
}
