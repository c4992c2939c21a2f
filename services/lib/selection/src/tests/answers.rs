//! Answers against the plaintext reference, for honest and for cheating members.

use ixward_directory::Position;
use ixward_proto::routes::{BallotShare, ballot_share::Share};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{
    reference,
    world::{World, agent, cast, terms},
};
use crate::{
    ballot::{Ballot, Layout, Ranking},
    load::Class,
};

fn some_of(width: u32, share: f64, rng: &mut StdRng) -> Vec<Position> {
    (0..width).filter(|_| rng.random_bool(share)).collect()
}

fn ranking(tied: &[Position], current: Position) -> Ranking {
    Ranking { tied: tied.to_vec(), current }
}

fn exporter(exports: &[Position]) -> Ballot {
    Ballot { exports: exports.to_vec(), rankings: Vec::new() }
}

#[test]
fn answers_equal_the_plaintext_reference() {
    // The last case takes two slices, and its rankings do not divide the lanes.
    for (seed, width, rankings) in [(1, 1, 1), (2, 2, 16), (3, 9, 3), (4, 33, 16), (5, 110, 31)] {
        let mut rng = StdRng::seed_from_u64(seed);
        let classes: Vec<_> = (0..width).map(|_| Class(rng.random_range(0..4))).collect();
        let present = some_of(width, if width > 2 { 0.85 } else { 1.0 }, &mut rng);
        let ballots: Vec<_> = (present.iter())
            .map(|_| Ballot {
                exports: some_of(width, 0.6, &mut rng),
                rankings: (0..rankings)
                    .map(|_| {
                        let tied = some_of(width, (3.0 / f64::from(width)).min(0.8), &mut rng);
                        ranking(&tied, tied.choose(&mut rng).copied().unwrap_or(0))
                    })
                    .collect(),
            })
            .collect();
        let members = || present.iter().copied().zip(&ballots);

        let mut world = World::new([terms(rankings); 2], &classes);
        let (answers, summary) = world.epoch(|call| cast(call, members().map(|(port, ballot)| (agent(port), ballot))));
        assert_eq!([answers.len(), summary.members], [present.len(); 2]);
        for (member, ballot) in members() {
            let exporters = members().filter(|(port, other)| *port != member && other.exports.contains(&member));
            let exporters = exporters.map(|(port, _)| port);
            let expected = ballot.rankings.iter().map(|ranking| reference(ranking, exporters.clone(), &classes));
            assert_eq!(world.winners(&answers, agent(member)), Some(expected.collect()), "seed {seed}");
        }
        let slices = world.servers[0].machine.transcript.iter().filter(|(what, _)| what.starts_with("sent agreement"));
        assert_eq!(slices.count(), if width == 110 { 2 } else { 1 });
    }
}

#[test]
fn preference_comes_before_load_and_load_before_the_current_choice() {
    let asker = Ballot {
        exports: Vec::new(),
        rankings: vec![ranking(&[1, 2], 1), ranking(&[2, 3], 3), ranking(&[2, 3], 2), ranking(&[1], 1)],
    };
    let open = exporter(&[0]);
    let mut world = World::new([terms(4); 2], &[0, 3, 1, 1, 0].map(Class));
    let (answers, _) = world.epoch(|call| cast(call, (0..).map(agent).zip([&asker, &open, &open, &open, &open])));
    assert_eq!(world.winners(&answers, agent(0)).unwrap(), [2, 3, 2, 1].map(Some));
}

/// Member 0 sends whatever bytes it likes. Ports 1 and 2 export to it; 3 does not, and 4 is absent.
#[test]
fn no_share_reaches_the_load_of_a_port_that_does_not_export_to_the_member() {
    let learnt = |classes: [u8; 5]| {
        let (open, closed) = (exporter(&[0]), exporter(&[1, 2]));
        let mut world = World::new([terms(32); 2], &classes.map(Class));
        let mut rng = StdRng::seed_from_u64(7);
        let rounds = (0..4).map(|_| {
            let (answers, _) = world.epoch(|call| {
                let mut ballots = cast(call, (1..).map(agent).zip([&open, &open, &closed]));
                let shares = [(); 2].map(|()| {
                    let bytes = (0..Layout::of(&call).unwrap().bytes()).map(|_| rng.random::<u8>()).collect();
                    Some(BallotShare { epoch: call.epoch, tag: 1, share: Some(Share::Explicit(bytes)) })
                });
                ballots.push((agent(0), shares));
                ballots
            });
            world.winners(&answers, agent(0)).unwrap()
        });
        rounds.flatten().collect::<Vec<_>>()
    };
    let base = learnt([0, 1, 2, 0, 0]);
    assert!(base.iter().all(|winner| matches!(winner, Some(1 | 2))));
    assert_eq!(learnt([3, 1, 2, 3, 3]), base, "its own port, port 3 and port 4 must not matter");
    // Bits planted in the load field would tell these apart, though the comparison comes out the same in all.
    for [first, second] in [[0, 1], [0, 2], [0, 3], [1, 3], [2, 3]] {
        assert_eq!(learnt([0, first, second, 0, 0]), base);
    }
    assert_ne!(learnt([0, 2, 1, 0, 0]), base);
}

#[test]
fn a_ballot_that_is_not_whole_at_both_servers_counts_as_absent() {
    let spoilers: [fn(&mut Option<BallotShare>); 6] = [
        |share| *share = None,
        |share| share.as_mut().unwrap().tag ^= 1,
        |share| share.as_mut().unwrap().epoch ^= 1,
        |share| share.as_mut().unwrap().share = None,
        |share| share.as_mut().unwrap().share = Some(Share::Seed(vec![0; 15].into())),
        |share| share.as_mut().unwrap().share = Some(Share::Explicit(vec![0; 2].into())),
    ];
    let (asker, open) = (Ballot { exports: Vec::new(), rankings: vec![ranking(&[1, 2], 1)] }, exporter(&[0]));
    let mut world = World::new([terms(1); 2], &[0, 0, 3].map(Class));
    for (spoil, side) in spoilers.iter().flat_map(|spoil| [(spoil, 0), (spoil, 1)]) {
        let (answers, _) = world.epoch(|call| {
            let mut ballots = cast(call, (0..).map(agent).zip([&asker, &open, &open]));
            spoil(&mut ballots[1].1[side]);
            ballots
        });
        assert_eq!(world.winners(&answers, agent(0)).unwrap(), [Some(2)]);
        assert!(!answers.contains_key(&agent(1)));
    }
}

#[test]
fn a_member_that_one_directory_lacks_sits_the_epoch_out() {
    let (asker, open) = (Ballot { exports: Vec::new(), rankings: vec![ranking(&[1, 2], 1)] }, exporter(&[0]));
    let mut world = World::new([terms(1); 2], &[0, 3, 0].map(Class));
    world.servers[1].machine.width = 2;
    let (answers, summary) = world.epoch(|call| cast(call, (0..).map(agent).zip([&asker, &open, &open])));
    assert_eq!((world.winners(&answers, agent(0)).unwrap(), summary.members), (vec![Some(1)], 2));
}
