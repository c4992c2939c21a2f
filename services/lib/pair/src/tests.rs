//! Links over real mutual TLS on loopback.

mod batches;
mod lifecycle;
mod misbehaviour;
mod select_best;

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use ixward_directory::{SecretKey, Server};
use ixward_mpc::export_all::Shares;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::{net::TcpListener, sync::mpsc, task::JoinSet};
use tonic::service::Routes;

use crate::{Pair, PairError, Settings, acceptor, dial, pool::CHUNK_BYTES};

const CHUNK_OTS: usize = 16_384;
const AGREEMENT: [u8; 32] = [7; 32];

fn chunks(count: usize) -> Settings {
    Settings { pool_bytes: count * CHUNK_BYTES }
}

/// Server A. Its TLS lets any key in, as it would a member's, and only `key_b` may link.
struct ServerA {
    server: Server,
    key_b: SecretKey,
    accepted: mpsc::Receiver<Pair>,
    serving: JoinSet<Result<(), ixward_transport::Error>>,
}

impl ServerA {
    async fn start(settings: Settings) -> Self {
        let (key_a, key_b) = (Arc::new(SecretKey::generate()), SecretKey::generate());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Server { key: key_a.public(), endpoint: listener.local_addr().unwrap().to_string() };
        let public_b = key_b.public();
        let (service, accepted) = acceptor(move |key| *key == public_b, settings);
        let mut serving = JoinSet::new();
        serving.spawn(ixward_transport::serve(listener, key_a, |_| true, Routes::new(service)));
        Self { server, key_b, accepted, serving }
    }

    async fn link(&mut self, settings_b: Settings) -> (Pair, Pair) {
        let b = dial(&self.key_b, &self.server, settings_b).await.unwrap();
        (self.accepted.recv().await.unwrap(), b)
    }
}

async fn linked() -> (ServerA, Pair, Pair) {
    let mut server = ServerA::start(chunks(2)).await;
    let (a, b) = server.link(chunks(2)).await;
    (server, a, b)
}

fn shares(seed: u64, routes: usize, recipients: usize) -> Shares {
    let mut rng = StdRng::seed_from_u64(seed);
    let keys = (0..routes).map(|_| rng.random()).collect();
    Shares { keys, bits: (0..routes * recipients.div_ceil(8)).map(|_| rng.random()).collect() }
}

/// Runs a batch of random shares, checks it against the plaintext that they add up to, and gives server A's output.
async fn check_batch(a: &mut Pair, b: &mut Pair, routes: usize, recipients: usize) -> Bytes {
    let both = || [1, 2].map(|seed| shares(seed, routes, recipients));
    let [shares_a, shares_b] = both();
    let (output_a, output_b) =
        tokio::try_join!(a.export_all(AGREEMENT, shares_a, recipients), b.export_all(AGREEMENT, shares_b, recipients))
            .unwrap();
    assert_eq!([output_a.len(), output_b.len()], [routes * recipients * 16; 2]);
    let [shares_a, shares_b] = both();
    let join = |a: &[u8; 16], b: &[u8; 16]| u128::from_le_bytes(*a) ^ u128::from_le_bytes(*b);
    for (i, (block_a, block_b)) in output_a.as_chunks().0.iter().zip(output_b.as_chunks().0).enumerate() {
        let (recipient, route) = (i / routes, i % routes);
        let byte = route * recipients.div_ceil(8) + recipient / 8;
        let exported = (shares_a.bits[byte] ^ shares_b.bits[byte]) >> (recipient % 8) & 1 == 1;
        assert_eq!(join(block_a, block_b) == join(&shares_a.keys[route], &shares_b.keys[route]), exported);
    }
    output_a
}

async fn soon<T>(step: impl Future<Output = T>) -> T {
    // Shorter than the link's own patience, so that a timeout cannot pass for a prompt failure.
    tokio::time::timeout(Duration::from_secs(25), step).await.expect("the step should have ended")
}

async fn until(condition: impl Fn() -> bool) {
    soon(async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    })
    .await;
}
