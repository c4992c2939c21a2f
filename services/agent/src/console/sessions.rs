//! Links and sessions. They are kept in memory alone, and only as hashes, so that no comparison leaks a secret.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use sha2::{Digest, Sha256};
use tokio::sync::watch;
use tokio::time::timeout_at;

pub const LINK_TIME: Duration = Duration::from_mins(5);
const MAX_LINKS: usize = 16;
const MAX_SESSIONS: usize = 64;

#[derive(Default)]
pub struct Sessions {
    links: Grants,
    sessions: Grants,
}

/// A caller's proof that it is signed in.
#[derive(Clone)]
pub struct Session {
    hash: [u8; 32],
    expires: Instant,
    alive: watch::Receiver<()>,
}

impl Session {
    pub async fn ended(mut self) {
        // Nothing is ever sent: the sender goes when the session does.
        let _ = timeout_at(self.expires.into(), self.alive.changed()).await;
    }
}

impl Sessions {
    pub fn link(&mut self, now: Instant) -> String {
        self.links.add(now + LINK_TIME, MAX_LINKS)
    }

    /// Uses a link up, and gives the token of a new session.
    pub fn open(&mut self, link: &str, lifetime: Duration, now: Instant) -> Option<String> {
        let link = self.links.find(link, now)?;
        self.links.remove(&link);
        Some(self.sessions.add(now + lifetime, MAX_SESSIONS))
    }

    pub fn find(&mut self, token: &str, now: Instant) -> Option<Session> {
        self.sessions.find(token, now)
    }

    pub fn close(&mut self, session: &Session) {
        self.sessions.remove(session);
    }

    /// Gives the number of sessions that there were.
    pub fn close_all(&mut self, now: Instant) -> usize {
        std::mem::take(self).sessions.0.iter().filter(|(session, _)| now < session.expires).count()
    }
}

/// Oldest first.
#[derive(Default)]
struct Grants(VecDeque<(Session, watch::Sender<()>)>);

impl Grants {
    /// Past the limit the oldest gives way, so that whoever has the socket can always get in.
    fn add(&mut self, expires: Instant, limit: usize) -> String {
        let (secret, (sender, alive)) = (hex::encode(rand::random::<[u8; 32]>()), watch::channel(()));
        self.0.push_back((Session { hash: Sha256::digest(&secret).0, expires, alive }, sender));
        self.0.drain(..self.0.len().saturating_sub(limit));
        secret
    }

    fn find(&mut self, secret: &str, now: Instant) -> Option<Session> {
        let hash = Sha256::digest(secret).0;
        self.0.retain(|(session, _)| now < session.expires);
        self.0.iter().map(|(session, _)| session).find(|session| session.hash == hash).cloned()
    }

    fn remove(&mut self, gone: &Session) {
        self.0.retain(|(session, _)| session.hash != gone.hash);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: Duration = Duration::from_hours(1);

    #[test]
    fn links_and_sessions_expire_and_neither_stands_for_the_other() {
        let (mut sessions, start) = (Sessions::default(), Instant::now());
        let (early, late) = (sessions.link(start), sessions.link(start));
        assert!(sessions.find(&early, start).is_none());
        let token = sessions.open(&early, HOUR, start).unwrap();
        assert!(sessions.open(&token, HOUR, start).is_none());
        assert!(sessions.open(&late, HOUR, start + LINK_TIME).is_none());
        assert!(sessions.find(&token, start + HOUR - Duration::from_secs(1)).is_some());
        assert!(sessions.find(&token, start + HOUR).is_none());
    }

    #[test]
    fn past_a_limit_the_oldest_gives_way() {
        let (mut sessions, now) = (Sessions::default(), Instant::now());
        let links: Vec<_> = (0..=MAX_LINKS).map(|_| sessions.link(now)).collect();
        assert!(sessions.open(&links[0], HOUR, now).is_none());
        let first = sessions.open(&links[1], HOUR, now).unwrap();
        for _ in 0..MAX_SESSIONS {
            assert!(sessions.find(&first, now).is_some());
            let link = sessions.link(now);
            sessions.open(&link, HOUR, now).unwrap();
        }
        assert!(sessions.find(&first, now).is_none());
        assert_eq!(sessions.close_all(now), MAX_SESSIONS);
    }
}
