//! Commands and failures in random order.

use ixward_protection::machine::Application;
use ixward_rules::Action;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::flows::flow;
use crate::lifetime::{TWO, standby};
use crate::world::{NTP, World, application};

const ELSEWHERE: &str = "rules: [{destination: 198.18.2.7, action: drop}]";

/// The world checks at every step that traffic never points at nothing.
#[test]
fn whatever_happens_filtering_resumes_and_then_ends_cleanly() {
    for seed in 0..1000 {
        println!("seed {seed}");
        let (mut rng, mut world) = (StdRng::seed_from_u64(seed), World::new(3));
        for _ in 0..40 {
            let (index, is_on) = (rng.random_range(0..3), rng.random_bool(0.6));
            let (rules, seconds) = (*[NTP, NTP, TWO, ELSEWHERE].choose(&mut rng).unwrap(), rng.random_range(1..200));
            match rng.random_range(0..14) {
                0..=2 => drop(world.apply(application(rules, seconds)).unwrap()),
                3 => drop(world.apply(Application { standby: true, ..application(rules, seconds) }).unwrap()),
                4 => drop(world.stop(&[], is_on).unwrap()),
                5 => {
                    let flows = is_on.then(|| flow("198.18.1.9/32", Action::Drop, None));
                    world.machine.set_flows(Vec::from_iter(flows), Vec::new());
                }
                6 => world.restart_agent(),
                7 => world.restart_instance(index),
                8 => world.instances[index].is_up = false,
                9 => world.instances[index].is_silent = !is_on,
                10 => world.instances[index].is_untrusted = !is_on,
                11 => world.placement_is_up = is_on,
                12 => world.placement.limit = (!is_on).then_some(1),
                _ => world.servers_are_up = is_on,
            }
            world.run(*[0, 1, 2, 5, 28, 40].choose(&mut rng).unwrap());
        }

        (world.placement_is_up, world.servers_are_up, world.placement.limit) = (true, true, None);
        (0..3).for_each(|index| world.restart_instance(index));
        world.machine.set_flows(Vec::new(), Vec::new());
        world.apply(standby()).unwrap();
        world.run(210);
        world.apply(application(TWO, 30)).unwrap();
        world.run(2);
        assert_eq!(world.rules(), application(TWO, 1).rules);
        world.stop(&[], true).unwrap();
        world.run(65);
        assert!(world.contracts().is_empty() && world.rosters.is_empty());
        assert!(world.instances.iter().all(|instance| instance.slices.is_empty()));
    }
}
