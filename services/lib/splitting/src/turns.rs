//! Whose table a processor works on next.

use std::collections::VecDeque;

use ixward_matching::Epoch;

/// Members take turns, and each one's epochs share its turns.
pub struct Turns<M>(VecDeque<(M, VecDeque<Epoch>)>);

impl<M> Default for Turns<M> {
    fn default() -> Self {
        Self(VecDeque::new())
    }
}

impl<M: Eq> Turns<M> {
    pub fn push(&mut self, member: M, epoch: Epoch) {
        // From the back, where a member is after its turn.
        match self.0.iter_mut().rfind(|(waiting, _)| *waiting == member) {
            Some((_, epochs)) => epochs.push_back(epoch),
            None => self.0.push_back((member, [epoch].into())),
        }
    }

    pub fn pop(&mut self) -> Option<Epoch> {
        let (member, mut epochs) = self.0.pop_front()?;
        let epoch = epochs.pop_front();
        if !epochs.is_empty() {
            self.0.push_back((member, epochs));
        }
        epoch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_epochs_get_a_member_no_more_turns() {
        let mut turns = Turns::default();
        [10, 11, 12, 20].into_iter().for_each(|epoch| turns.push(epoch / 10, Epoch(epoch)));
        let order = [(); 8].map(|()| turns.pop().inspect(|&epoch| turns.push(epoch.0 / 10, epoch)).unwrap().0);
        assert_eq!(order, [10, 20, 11, 20, 12, 20, 10, 20]);
    }
}
