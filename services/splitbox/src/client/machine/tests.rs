//! The machine against parties and an agent that the tests play.

use ixward_directory::SecretKey;
use ixward_proto::splitbox::State;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{update::PATIENCE, *};

const STEP: Duration = Duration::from_millis(100);
const TAKEN: Steered = Steered::Taken { is_settled: true, problem: None };

/// Rules are numbers.
struct World {
    machine: Machine<u32>,
    offer: Offer,
    now: Instant,
    dead: Vec<&'static str>,
    /// They answer, but carry no datagram.
    mute: Vec<&'static str>,
    refused_rules: u32,
    agent: Steered,
    /// Each epoch that has begun and not ended, with its plan, its rules and whether its probes can come.
    held: Vec<(Epoch, Plan, u32, bool)>,
    /// The set-up that the next step answers.
    pending: Option<(u32, Plan, bool)>,
    attempts: u64,
    answers: Vec<Result<(), String>>,
}

fn offer() -> Offer {
    let server = |name: &&str| Server { key: SecretKey::generate().public(), endpoint: name.to_string() };
    Offer {
        entries: ["e0", "e1"].iter().map(server).collect(),
        processors: ["p0", "p1", "p2"].iter().map(server).collect(),
        prefixes: vec!["198.51.100.0/24".parse().unwrap()],
        addresses: vec![[192, 0, 2, 30].into()],
        shortfall: None,
    }
}

fn among(plan: &Plan, names: &[&str]) -> Vec<Server> {
    plan.parties().filter(|party| names.contains(&party.endpoint.as_str())).cloned().collect()
}

impl World {
    /// Serving rules 1.
    fn new(falls_back: bool) -> Self {
        let (now, offer) = (Instant::now(), offer());
        let machine = Machine::new(2, falls_back, Some(1), Mode::Running, now);
        let (dead, mute, refused_rules, held, pending, attempts, answers) = Default::default();
        let mut world =
            Self { machine, offer, now, dead, mute, refused_rules, agent: TAKEN, held, pending, attempts, answers };
        assert_eq!((world.run(1), world.parties()), (State::Serving, "e0 p0 p1".into()));
        world
    }

    fn run(&mut self, seconds: u64) -> State {
        (0..seconds * 10).for_each(|_| self.step());
        self.machine.state(self.now)
    }

    fn step(&mut self) {
        self.now += STEP;
        self.machine.offer(Ok(self.offer.clone()));
        for (_, plan, _, is_alive) in &mut self.held {
            *is_alive &= among(plan, &[&self.dead[..], &self.mute].concat()).is_empty();
        }
        if self.held.iter().any(|held| held.3 && self.machine.current().is_some_and(|(epoch, _)| epoch == held.0)) {
            self.machine.probe(self.now);
        }
        if let Some((rules, plan, rehearses)) = self.pending.take() {
            let outcome = self.set_up(rules, plan, rehearses);
            self.machine.set_up(outcome, self.now);
        }
        self.machine.steered(self.machine.wish(self.now), self.agent.clone(), self.now);
        for action in self.machine.advance(self.now) {
            match action {
                Action::SetUp { rules, plan, keep, rehearses } => {
                    assert!(keep.len() <= 2 && self.held.iter().all(|held| keep.contains(&held.0)));
                    assert!(self.pending.replace((rules, plan, rehearses)).is_none());
                }
                Action::End(epoch) => _ = self.held.remove(self.held.iter().position(|it| it.0 == epoch).unwrap()),
                Action::Answer(outcome) => self.answers.push(outcome),
            }
        }
        assert!(self.held.iter().all(|held| Some(&held.2) == self.machine.rules()), "an epoch has other rules");
    }

    fn set_up(&mut self, rules: u32, plan: Plan, rehearses: bool) -> Result<Epoch, Failure> {
        self.attempts += 1;
        let (culprits, is_refusal) = (among(&plan, &self.dead), rules == self.refused_rules);
        let (is_taken, is_mute) = (!is_refusal && culprits.is_empty(), !among(&plan, &self.mute).is_empty());
        // The entry changes over whether or not a probe will come.
        if is_taken && !(is_mute && rehearses) {
            self.held.iter_mut().filter(|held| held.1.entry == plan.entry).for_each(|held| held.3 = false);
        }
        if !is_taken || is_mute {
            return Err(Failure { culprits, is_refusal, reason: "no".into() });
        }
        self.held.push((Epoch(self.attempts), plan, rules, true));
        Ok(Epoch(self.attempts))
    }

    fn apply(&mut self, rules: u32) -> bool {
        self.machine.apply(rules, self.now);
        self.answer()
    }

    fn answer(&mut self) -> bool {
        let deadline = self.now + PATIENCE + HANDOVER;
        while self.answers.is_empty() {
            assert!(self.now < deadline);
            self.step();
        }
        self.answers.remove(0).is_ok()
    }

    fn parties(&self) -> String {
        let mut names: Vec<_> = self.machine.current().unwrap().1.parties().map(|it| it.endpoint.clone()).collect();
        names.sort();
        names.join(" ")
    }
}

#[test]
fn a_refused_update_changes_nothing_and_keys_are_renewed_hourly() {
    let mut world = World::new(false);
    world.refused_rules = 2;
    assert!(!world.apply(2));
    assert_eq!((world.run(3000), world.machine.rules(), world.held[0].0), (State::Serving, Some(&1), Epoch(1)));
    assert_eq!((world.run(700), world.held.len(), world.held[0].0), (State::Serving, 1, Epoch(3)));
    assert!(world.apply(3) && world.parties() == "e0 p0 p1");
}

#[test]
fn a_dead_or_mute_party_is_replaced_and_not_gone_back_to() {
    for (name, expected) in [("e0", "e1 p0 p1"), ("p0", "e0 p1 p2"), ("p1", "e0 p0 p2")] {
        let mut world = World::new(false);
        world.dead = vec![name];
        assert_eq!((world.run(2), world.parties()), (State::Serving, expected.into()));
        world.dead.clear();
        assert_eq!((world.run(4000), world.parties()), (State::Serving, expected.into()));

        let mut world = World::new(false);
        world.mute = vec![name];
        assert_eq!(world.run(10), State::Serving);
        assert!(!world.parties().contains(name));
    }
}

#[test]
fn a_mute_spare_does_not_end_the_epoch_that_works() {
    let mut world = World::new(false);
    world.mute = vec!["p2"];
    world.machine.draining(Epoch(1), &world.offer.processors[0], world.now);
    while world.attempts < 2 {
        world.step();
    }
    assert!(matches!(world.held[..], [(Epoch(1), _, _, true)]));
}

#[test]
fn an_outage_keeps_the_steering_unless_the_member_falls_back() {
    for falls_back in [false, true] {
        let mut world = World::new(falls_back);
        world.dead = vec!["e0", "e1"];
        assert_eq!(world.run(2), State::Down);
        assert_eq!(world.run(60), if falls_back { State::Direct } else { State::Down });
        assert!(world.attempts < 40, "{} attempts would exceed the usual quota", world.attempts);
        assert_eq!(
            (world.machine.wish(world.now) == Wish::Withdraw, world.machine.admits_direct()),
            (falls_back, falls_back)
        );
        assert_eq!(world.apply(2), falls_back);
        world.dead = vec!["e0"];
        assert_eq!((world.run(5), world.held[0].2), (State::Serving, if falls_back { 2 } else { 1 }));
    }
}

#[test]
fn a_draining_entry_is_kept_until_the_steering_has_moved_and_an_update_waits_for_that() {
    let mut world = World::new(false);
    world.agent = Steered::Unreachable("away".into());
    world.machine.draining(Epoch(1), &world.offer.entries[0], world.now);
    assert_eq!((world.run(60), world.parties(), world.held.len()), (State::Unsteered, "e1 p0 p1".into(), 2));
    world.agent = TAKEN;
    let moved = world.now;
    world.step();
    assert!(world.apply(2) && world.now >= moved + HANDOVER && world.held.len() == 1);
}

#[test]
fn a_stop_needs_the_agent_and_the_direct_path_is_open_around_it() {
    let mut world = World::new(false);
    world.agent = Steered::Unreachable("away".into());
    world.machine.stop();
    assert!(world.machine.admits_direct() && !world.answer() && !world.machine.admits_direct());
    world.agent = TAKEN;
    world.machine.stop();
    assert!(world.answer());
    assert_eq!((world.run(9), world.held.len()), (State::Stopped, 1));
    assert_eq!((world.run(2), world.held.len(), world.machine.wish(world.now)), (State::Stopped, 0, Wish::Nothing));
    assert!(world.apply(2) && world.run(9) == State::Serving && world.machine.admits_direct());
    assert!(world.run(2) == State::Serving && !world.machine.admits_direct());
}

#[test]
fn one_key_is_never_two_parties_and_an_unlisted_party_is_left_at_once() {
    let mut shared = offer();
    shared.processors[1].key = shared.processors[0].key;
    assert_eq!(shared.choose(2, &Blame::default(), None).unwrap().processors[1].endpoint, "p2");
    assert!(shared.choose(3, &Blame::default(), None).unwrap_err().contains("lists 2"));
    shared.processors[2].key = shared.entries[1].key;
    assert!(shared.choose(2, &Blame::default(), None).unwrap_err().contains("one operator"));

    let mut world = World::new(false);
    world.offer.processors.remove(0);
    world.step();
    assert!(world.held.is_empty());
    assert_eq!((world.run(1), world.parties()), (State::Serving, "e0 p1 p2".into()));
}

/// [`World::step`] checks that no epoch leaks, ends twice or outlives its rules.
#[test]
fn after_any_history_the_last_accepted_rules_are_served() {
    for seed in 0..200 {
        let (rng, mut world) = (&mut StdRng::seed_from_u64(seed), World::new(seed % 2 == 0));
        let (mut asked, mut accepted) = (None, 1);
        for number in 2..600 {
            let name = ["e0", "e1", "p0", "p1", "p2"][rng.random_range(0..5)];
            match rng.random_range(0..60) {
                0 => world.dead.push(name),
                1 => world.mute.push(name),
                2..5 => (world.dead, world.mute, world.agent) = (Vec::new(), Vec::new(), TAKEN),
                5 => world.agent = Steered::Unreachable("away".into()),
                6 | 7 if asked.is_none() => world.machine.apply(asked.insert(Some(number)).unwrap(), world.now),
                8 if asked.is_none() => (asked, ()) = (Some(None), world.machine.stop()),
                9 => world.refused_rules = asked.flatten().unwrap_or(0),
                10 | 11 => {
                    let Some((epoch, plan, ..)) = world.held.last() else { continue };
                    among(plan, &[name]).iter().for_each(|it| world.machine.draining(*epoch, it, world.now));
                }
                _ => {}
            }
            world.step();
            if let Some(outcome) = world.answers.pop() {
                accepted = asked.take().unwrap().filter(|_| outcome.is_ok()).unwrap_or(accepted);
            }
            assert_eq!(
                (world.machine.rules(), world.machine.is_busy()),
                (Some(&accepted), asked.is_some()),
                "seed {seed}"
            );
        }
        (world.dead, world.mute, world.agent, world.refused_rules) = (Vec::new(), Vec::new(), TAKEN, 0);
        asked.into_iter().for_each(|_| _ = world.answer());
        let state = world.run(15);
        assert_eq!(world.held.len(), usize::from(state == State::Serving), "seed {seed}");
        assert!(matches!(state, State::Serving | State::Stopped), "seed {seed}: {state:?}");
    }
}
