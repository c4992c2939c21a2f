//! An agent's side of the epochs.

pub(crate) mod chooser;
mod hold_down;
mod survey;

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use ixward_directory::{Position, Side};
use ixward_proto::routes::{BallotShare, EpochAnswer, EpochCall, SelectResponse, epoch_answer, select_response};
use rand::CryptoRng;

use self::chooser::Chooser;
pub use self::survey::Survey;
use crate::{
    Fault, MAX_PERIOD,
    ballot::{Ballot, Layout, Ranking, join_rankings},
};

/// Casts an agent's ballots, and turns the answers into choices.
///
/// A ballot comes from the last survey, so that the time which a survey takes does not show in it.
#[derive(Default)]
pub struct Voter {
    surveyed: Option<Ballot>,
    chooser: Chooser,
    calls: [Option<EpochCall>; 2],
    cast: Option<Cast>,
    epoch_length: Option<Duration>,
    answers: u64,
}

/// A ballot that awaits its answer.
struct Cast {
    epoch: u64,
    layout: Layout,
    length: Duration,
    rankings: Vec<Ranking>,
    halves: [Option<epoch_answer::Kind>; 2],
}

impl Voter {
    /// Replaces what the ballots say. Before the first survey the agent casts none.
    pub fn set_survey(&mut self, survey: Survey) {
        self.surveyed = Some(survey.into_ballot());
    }

    /// Takes a server's message, and gives the shares to send to servers A and B, if any are due.
    pub fn receive(
        &mut self,
        side: Side,
        response: SelectResponse,
        now: Instant,
        rng: &mut impl CryptoRng,
    ) -> Result<Option<[BallotShare; 2]>, Fault> {
        match response.kind.ok_or(Fault::Unexpected("a call or an answer"))? {
            select_response::Kind::Call(call) => self.called(side, call, rng),
            select_response::Kind::Answer(answer) => self.answered(side, answer, now, rng).map(|()| None),
        }
    }

    /// The chosen neighbour for each set of tied ones.
    pub fn choices(&self) -> HashMap<Vec<Position>, Position> {
        self.chooser.choices()
    }

    /// Drops the choices whose last answer is too old.
    pub fn expire(&mut self, now: Instant) {
        self.chooser.expire(now);
    }

    /// When [`Self::expire`] next has something to do.
    pub fn next_lapse(&self) -> Option<Instant> {
        self.chooser.next_lapse()
    }

    /// How long the latest epoch was expected to last.
    pub fn epoch_length(&self) -> Option<Duration> {
        self.epoch_length
    }

    /// The epochs for which both halves of an answer came.
    pub fn answers(&self) -> u64 {
        self.answers
    }

    fn called(
        &mut self,
        side: Side,
        call: EpochCall,
        rng: &mut impl CryptoRng,
    ) -> Result<Option<[BallotShare; 2]>, Fault> {
        let layout = Layout::of(&call)?;
        let same = |other: &mut EpochCall| EpochCall { length_ms: call.length_ms, ..*other } == call;
        let Some(other) = self.calls[side.other().index()].take_if(same) else {
            self.calls[side.index()] = Some(call);
            return Ok(None);
        };
        let length = Duration::from_millis(call.length_ms.max(other.length_ms).into()).min(MAX_PERIOD);
        self.epoch_length = Some(length);
        let Some(surveyed) = &self.surveyed else { return Ok(None) };

        let known = surveyed.rankings.iter().filter(|ranking| ranking.tied.iter().all(|&port| port < layout.width));
        let rankings = known.take(layout.rankings as usize).map(|ranking| self.chooser.update(ranking)).collect();
        let ballot = Ballot { exports: surveyed.exports.clone(), rankings };
        let shares = ballot.split(call.epoch, layout, rng);
        self.cast = Some(Cast { epoch: call.epoch, layout, length, rankings: ballot.rankings, halves: [None, None] });
        Ok(Some(shares))
    }

    fn answered(
        &mut self,
        side: Side,
        answer: EpochAnswer,
        now: Instant,
        rng: &mut impl CryptoRng,
    ) -> Result<(), Fault> {
        let Some(cast) = self.cast.as_mut().filter(|cast| cast.epoch == answer.epoch) else { return Ok(()) };
        cast.halves[side.index()] = answer.kind;
        let complete = self.cast.take_if(|cast| cast.halves.iter().all(Option::is_some));
        let Some(Cast { layout, length, rankings, halves: [Some(a), Some(b)], .. }) = complete else { return Ok(()) };
        match (a, b) {
            (epoch_answer::Kind::Winners(a), epoch_answer::Kind::Winners(b)) => {
                for (ranking, winner) in rankings.into_iter().zip(layout.winners([&a, &b])?) {
                    if let Some(winner) = winner {
                        self.chooser.advise(ranking, winner, length, now, rng);
                    }
                }
            }
            (epoch_answer::Kind::Counted(a), epoch_answer::Kind::Counted(b)) => {
                for ranking in join_rankings([&a, &b], layout)? {
                    self.chooser.adopt(ranking, length, now, rng);
                }
            }
            _ => return Err(Fault::Unexpected("the other half of an answer")),
        }
        self.answers += 1;
        Ok(())
    }
}
