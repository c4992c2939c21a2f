//! EXPORT-ALL between two parties in one thread.

use std::array;

use ixward_mpc::{
    base_ot::Offered,
    export_all::Party,
    extension::{Bundle, Extender},
};
use ixward_routes::server::Computation;
use rand::rngs::StdRng;

/// Told of each message that a party receives, by that party's index.
pub type Tap<'a> = &'a mut dyn FnMut(usize, &'static str, &[u8]);

pub struct Circuit {
    extenders: [Extender; 2],
    pools: [Vec<Bundle>; 2],
}

impl Circuit {
    pub fn new(rng: &mut StdRng, tap: Tap) -> Self {
        let [(a, offer_a), (b, offer_b)] = array::from_fn(|_| Offered::new(rng));
        let (a, answer_a) = a.answer(&offer_b, rng).unwrap();
        let (b, answer_b) = b.answer(&offer_a, rng).unwrap();
        for (party, message) in [(0, &offer_b[..]), (1, &offer_a[..]), (0, &answer_b[..]), (1, &answer_a[..])] {
            tap(party, "base OT", message);
        }
        Self { extenders: [a.finish(&answer_b).unwrap(), b.finish(&answer_a).unwrap()], pools: Default::default() }
    }

    pub fn run(&mut self, computations: [Computation; 2], rng: &mut StdRng, tap: Tap) -> [Vec<u8>; 2] {
        assert_eq!(computations[0].agreement, computations[1].agreement);
        let mut parties = computations.map(|each| Party::new(each.shares, each.recipients).unwrap());
        let wanted = parties[0].bundles_wanted();
        while self.pools[0].len() < wanted {
            let [(a, matrix_a), (b, matrix_b)] = self.extenders.each_mut().map(|each| each.next_chunk().begin(rng));
            for (party, (chunk, matrix)) in [(a, matrix_b), (b, matrix_a)].into_iter().enumerate() {
                tap(party, "extension", &matrix);
                self.pools[party].extend(chunk.finish(&matrix).unwrap());
            }
        }
        let [(a, from_a), (b, from_b)] = array::from_fn(|party| {
            let pool = &mut self.pools[party];
            parties[party].slice(pool.split_off(pool.len() - wanted))
        });
        [(0, a, from_b), (1, b, from_a)].map(|(party, slice, corrections)| {
            tap(party, "corrections", &corrections);
            let mut output = vec![0; slice.output_bytes()];
            slice.finish(&corrections, &mut output).unwrap();
            output
        })
    }
}
