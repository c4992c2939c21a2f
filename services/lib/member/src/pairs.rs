//! The task that follows the directory, and runs a driver for each pair of servers in it.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use ixward_directory::{Directory, PairId, Side};
use tokio::task::JoinSet;
use tracing::Instrument;

use crate::{
    connection::{self, Dialler},
    driver,
    state::Shared,
};

pub(crate) async fn run(shared: Arc<Shared>, dialler: Dialler) {
    let Dialler { mut directory, mut leaving, .. } = dialler.clone();
    let mut running: BTreeMap<PairId, JoinSet<()>> = BTreeMap::new();
    loop {
        follow(&shared, directory.borrow_and_update().clone(), &dialler, &mut running);
        tokio::select! {
            Ok(()) = directory.changed() => {}
            _ = leaving.changed() => break,
        }
    }
    for tasks in running.into_values() {
        tasks.join_all().await;
    }
    shared.has_left.send_replace(true);
}

fn follow(
    shared: &Arc<Shared>,
    directory: Arc<Directory>,
    dialler: &Dialler,
    running: &mut BTreeMap<PairId, JoinSet<()>>,
) {
    let state = &mut *shared.state.lock();
    if !Arc::ptr_eq(&directory, state.agent.directory()) {
        if let Some(record) = directory.member(state.record.position) {
            state.record = record.clone();
        }
        state.agent.set_directory(directory.clone(), Instant::now());
    }
    running.retain(|pair, _| directory.pair(*pair).is_some());
    state.pairs.retain(|pair, _| directory.pair(*pair).is_some());
    for pair in directory.pairs().iter().map(|pair| pair.id) {
        running.entry(pair).or_insert_with(|| {
            let (mut tasks, span) = (JoinSet::new(), tracing::info_span!("pair", pair));
            let events = Side::BOTH.map(|side| {
                let (events, task) = connection::maintain(dialler.clone(), pair, side);
                tasks.spawn(task.instrument(span.clone()));
                events
            });
            let work = state.pairs.entry(pair).or_default().work.clone();
            tasks.spawn(driver::run(shared.clone(), pair, work, events).instrument(span));
            tasks
        });
    }
    state.wake();
}
