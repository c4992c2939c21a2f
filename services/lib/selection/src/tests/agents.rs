//! Voters against the two clerks.

use std::time::Instant;

use ixward_directory::{Position, Side};
use ixward_proto::routes::{EpochCall, SelectResponse, select_response::Kind};
use rand::{SeedableRng, rngs::StdRng};

use super::world::{Answers, PERIOD, World, agent, terms};
use crate::{
    Fault,
    agent::{Survey, Voter},
    load::Class,
    server::AgentId,
};

/// A voter that exports to everyone, and has a prefix for each of `ties`, which the first of its set carries.
pub fn voter(width: u32, ties: &[&[Position]]) -> Voter {
    let (mut voter, mut survey) = (Voter::default(), Survey::default());
    survey.add_exports(0..width);
    ties.iter().for_each(|tied| survey.add_tie(tied.to_vec(), || tied[0]));
    voter.set_survey(survey);
    voter
}

fn response(kind: Kind) -> SelectResponse {
    SelectResponse { kind: Some(kind) }
}

pub fn run_epoch(world: &mut World, voters: &mut [(AgentId, Voter)], rng: &mut StdRng) -> Answers {
    let now = world.servers[0].machine.now;
    let (answers, _) = world.epoch(|call| {
        let ballots = voters.iter_mut().map(|(agent, voter)| {
            assert!(voter.receive(Side::B, response(Kind::Call(call)), now, rng).unwrap().is_none());
            (*agent, voter.receive(Side::A, response(Kind::Call(call)), now, rng).unwrap().unwrap().map(Some))
        });
        ballots.collect()
    });
    let now = world.servers[0].machine.now;
    for (agent, voter) in voters {
        for (side, half) in Side::BOTH.into_iter().zip(answers[agent].clone()) {
            voter.receive(side, response(Kind::Answer(half.unwrap())), now, rng).unwrap();
        }
    }
    answers
}

/// Member 0 has the ties, and ports 1 to 3 export to it. Port 1 is full.
fn exchange(rankings: u32, ties: &[&[Position]]) -> (World, Vec<(AgentId, Voter)>, StdRng) {
    let voters = (0..4).map(|port| (agent(port), voter(4, if port == 0 { ties } else { &[] }))).collect();
    (World::new([terms(rankings); 2], &[0, 3, 0, 0].map(Class)), voters, StdRng::seed_from_u64(1))
}

fn choice(voter: &Voter, tied: &[Position]) -> Option<Position> {
    voter.choices().get(tied).copied()
}

#[test]
fn rankings_go_to_the_sets_with_the_most_prefixes() {
    let (mut world, mut voters, mut rng) = exchange(2, &[&[1, 2], &[2, 3], &[1, 3], &[2, 3], &[1, 3], &[1, 3]]);
    run_epoch(&mut world, &mut voters, &mut rng);
    assert_eq!(voters[0].1.choices(), [(vec![1, 3], 1), (vec![2, 3], 2)].into());
}

#[test]
fn a_choice_moves_after_its_hold_down_and_lapses_without_answers() {
    let (mut world, mut voters, mut rng) = exchange(2, &[&[1, 2]]);
    let moved = (1..=32).find(|_| {
        run_epoch(&mut world, &mut voters, &mut rng);
        choice(&voters[0].1, &[1, 2]) == Some(2)
    });
    assert!(moved.unwrap() >= 2);

    let (voter, now) = (&mut voters[0].1, world.servers[0].machine.now);
    voter.expire(now + 9 * PERIOD);
    assert_eq!(choice(voter, &[1, 2]), Some(2));
    assert!(voter.next_lapse().unwrap() <= now + 20 * PERIOD);
    voter.expire(now + 20 * PERIOD);
    assert!(voter.choices().is_empty());
}

#[test]
fn a_winner_outside_the_tie_is_never_chosen() {
    let (mut world, mut voters, mut rng) = exchange(1, &[&[1, 2]]);
    voters.drain(1..3);
    let answers = run_epoch(&mut world, &mut voters, &mut rng);
    assert_eq!(world.winners(&answers, agent(0)).unwrap(), [Some(3)]);
    assert!(voters[0].1.choices().is_empty());
}

#[test]
fn a_second_agent_gets_no_comparison_but_follows_the_first_and_takes_over() {
    let (mut world, mut voters, mut rng) = exchange(1, &[&[1, 2]]);
    let second = AgentId { member: 0, instance: 1 };
    voters.push((second, voter(4, &[&[1, 2]])));
    for _ in 0..33 {
        let before = choice(&voters[0].1, &[1, 2]).unwrap_or(1);
        let answers = run_epoch(&mut world, &mut voters, &mut rng);
        assert_eq!(world.winners(&answers, second), None);
        assert_eq!(choice(&voters[4].1, &[1, 2]), Some(before));
    }
    voters.remove(0);
    let answers = run_epoch(&mut world, &mut voters, &mut rng);
    assert_eq!(world.winners(&answers, second).unwrap(), [Some(2)]);
    assert_eq!(choice(&voters[3].1, &[1, 2]), Some(2));
}

#[test]
fn a_ballot_needs_the_same_call_from_both_servers_and_is_cast_once() {
    let (mut voter, mut rng) = (voter(4, &[]), StdRng::seed_from_u64(1));
    let call = EpochCall { epoch: 1, width: 4, rankings: 2, length_ms: 1000 };
    let mut casts = |side, call| {
        voter.receive(side, response(Kind::Call(call)), Instant::now(), &mut rng).map(|shares| shares.is_some())
    };
    assert_eq!(casts(Side::A, call), Ok(false));
    assert_eq!(casts(Side::A, call), Ok(false));
    assert_eq!(casts(Side::B, EpochCall { epoch: 2, ..call }), Ok(false));
    assert_eq!(casts(Side::B, EpochCall { rankings: 3, ..call }), Ok(false));
    assert_eq!(casts(Side::B, EpochCall { length_ms: 2000, ..call }), Ok(true));
    assert_eq!(casts(Side::B, call), Ok(false));
    for huge in [EpochCall { width: u32::MAX, ..call }, EpochCall { rankings: 33, ..call }] {
        assert!(matches!(casts(Side::A, huge), Err(Fault::Range(_))));
    }
}
