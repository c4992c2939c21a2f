use super::*;
use crate::wire::Change::{Closed, Connecting, DeleteSa, Established, Heard};

/// A path, a clock, and the actions as text.
struct Scene {
    path: Path,
    now: Instant,
    done: Vec<String>,
}

impl Scene {
    fn new(timers: Timers, leads: bool) -> Self {
        let now = Instant::now();
        Self { path: Path::new(timers, Role { leads, waits: true }, now), now, done: Vec::new() }
    }

    fn poll(&mut self) {
        self.done.extend(self.path.poll(self.now).into_iter().map(|action| match action {
            Action::Install(_, sa) => format!("install {}", sa.spi),
            Action::SendWith(spi) => format!("send {spi}"),
            Action::Remove(_, spi) => format!("remove {spi}"),
            Action::Rekey(_, spi) => format!("rekey {spi}"),
            Action::Close(id) => format!("close {id}"),
            Action::Abort(id) => format!("abort {id}"),
        }));
        if self.path.wants_attempt(self.now) {
            self.path.begin_attempt(self.now);
            self.done.push("initiate".into());
        }
    }

    /// Odd sessions are this end's.
    fn notice(&mut self, session: SessionId, change: Change) {
        self.path.notice(Notice { session, initiator: session % 2 == 1, change }, 0.0, self.now);
        self.poll();
    }

    fn add(&mut self, session: SessionId, direction: Direction, spi: u32) {
        self.notice(session, Change::AddSa { direction, spi, key: Key::new(&[0; 20]).expect("a key"), esn: true });
    }

    /// Session N gets the inbound SPI N0 and the outbound N1.
    fn establish(&mut self, session: SessionId) {
        self.add(session, Direction::Inbound, session * 10);
        self.add(session, Direction::Outbound, session * 10 + 1);
        self.notice(session, Established);
    }

    /// Each second, these sessions are heard.
    fn pass(&mut self, seconds: u32, heard: &[SessionId]) {
        for _ in 0..seconds {
            self.now += Duration::from_secs(1);
            heard.iter().for_each(|&session| self.notice(session, Heard));
            self.poll();
        }
    }

    fn take(&mut self) -> String {
        std::mem::take(&mut self.done).join(", ")
    }

    fn up(timers: Timers, leads: bool) -> Self {
        let mut scene = Self::new(timers, leads);
        scene.poll();
        scene.notice(1, Connecting);
        scene.establish(1);
        assert_eq!(scene.take(), "initiate, install 10, install 11, send 11");
        scene
    }
}

#[test]
fn silence_fails_the_path_in_three_seconds_and_takes_its_sas_in_twenty() {
    let mut scene = Scene::up(Timers::default(), true);
    scene.pass(2, &[]);
    assert_eq!(scene.path.status().state, State::Up);
    scene.pass(1, &[]);
    assert_eq!(scene.path.status().state, State::NoAnswer);
    scene.pass(16, &[]);
    assert_eq!(scene.take(), "initiate");
    scene.pass(3, &[]);
    assert_eq!(scene.take(), "abort 1, remove 11, remove 10");
}

#[test]
fn a_rekey_is_asked_for_until_the_hard_lifetime_ends_the_sas() {
    let mut scene = Scene::up(Timers { rekey_after: Duration::from_secs(60), ..Timers::default() }, true);
    scene.pass(59, &[1]);
    assert_eq!(scene.take(), "");
    scene.pass(20, &[1]);
    assert_eq!(scene.take(), ["rekey 11"; 20].join(", "));
    scene.pass(1, &[1]);
    assert_eq!(scene.take(), "abort 1, remove 10, remove 11, initiate");
}

#[test]
fn a_deleted_inbound_sa_waits_for_late_packets() {
    let mut scene = Scene::up(Timers::default(), true);
    scene.add(1, Direction::Inbound, 12);
    scene.add(1, Direction::Outbound, 13);
    scene.notice(0, DeleteSa { direction: Direction::Outbound, spi: 11 });
    scene.notice(0, DeleteSa { direction: Direction::Inbound, spi: 10 });
    scene.pass(1, &[1]);
    assert_eq!(scene.take(), "install 12, install 13, send 13, remove 11");
    scene.pass(1, &[1]);
    assert_eq!((scene.take().as_str(), scene.path.status().rekeys), ("remove 10", 1));
}

#[test]
fn a_responder_switches_once_the_peer_has_the_sas_and_only_the_leader_closes() {
    for (leads, closed) in [(true, "close 1"), (false, "")] {
        let mut scene = Scene::up(Timers::default(), leads);
        scene.establish(2);
        assert_eq!(scene.take(), "install 20, install 21");
        scene.path.confirm(|spi| spi == 20);
        scene.poll();
        assert_eq!(scene.take(), "send 21");
        scene.pass(5, &[1, 2]);
        assert_eq!(scene.take(), closed);
    }
}

#[test]
fn a_responder_sends_nothing_to_a_member_that_may_lack_the_sas() {
    for (waits, before, after) in [(true, "", "send 21"), (false, ", send 21", "")] {
        let mut scene = Scene::new(Timers::default(), true);
        scene.path.role.waits = waits;
        scene.establish(2);
        assert_eq!(scene.take(), format!("install 20, install 21{before}"));
        scene.path.confirm(|spi| spi == 20);
        scene.poll();
        assert_eq!(scene.take(), after);
    }
}

#[test]
fn the_follower_goes_back_before_it_removes_what_the_leader_closed() {
    let mut scene = Scene::up(Timers::default(), false);
    scene.establish(2);
    scene.pass(1, &[1, 2]);
    scene.take();
    scene.notice(2, Closed);
    assert_eq!(scene.take(), "send 11, remove 21");
}

#[test]
fn a_peer_cannot_fill_the_plane_with_sas() {
    let mut scene = Scene::up(Timers::default(), true);
    for spi in 100..200 {
        scene.add(1, Direction::Inbound, spi);
        let count =
            |verb| scene.done.iter().filter(|action| action.starts_with(verb) && *action != "remove 11").count();
        let inbound = 1 + count("install") - count("remove");
        assert!(inbound <= MAX_SAS);
    }
    assert!(scene.take().contains("abort 1"));
}

#[test]
fn a_timer_out_of_range_is_named() {
    assert!(Timers::default().check().is_ok());
    let timers = Timers { dead_after: Duration::from_secs(1), ..Timers::default() };
    assert!(timers.check().is_err_and(|error| error.to_string().starts_with("dead-after")));
}
