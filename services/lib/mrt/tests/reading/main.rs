//! The reader, on files that the tests write.

#![cfg(test)]

mod build;
mod damage;
mod formats;

use ixward_mrt::{Event, Reader};

const ONE: build::Peer = ("192.0.2.1", 64501);
const TWO: build::Peer = ("2001:db8::2", 4_200_000_002);

fn events(file: &[u8]) -> Vec<Event> {
    Reader::new(file).unwrap().map(Result::unwrap).collect()
}

/// A line for each event, but for the sighting of a peer.
fn story(records: &[Vec<u8>]) -> Vec<String> {
    let list = |routes: Vec<_>| routes.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let line = |event| match event {
        Event::Seen(_) => None,
        Event::Announce { peer, attributes, routes } => {
            Some(format!("{peer} + {} [{}]", list(routes), attributes.as_path()))
        }
        Event::Withdraw { peer, routes } => Some(format!("{peer} - {}", list(routes))),
        Event::SessionLost { peer } => Some(format!("{peer} lost")),
        Event::Superseded { peer, family } => Some(format!("{peer} superseded {family}")),
        Event::Unrelated => Some("unrelated".into()),
        Event::Fault(problem) => Some(format!("fault in {problem}")),
        Event::Unreadable(problem) => Some(format!("unreadable {problem}")),
    };
    events(&records.concat()).into_iter().filter_map(line).collect()
}
