//! Where one lane's packets wait for their shares, and shares for their packets.

/// Packets that may be incomplete at once. A newer one takes the place of an older.
const SLOTS: usize = 1 << 14;

#[derive(Clone, Default)]
pub struct Slot {
    /// The XOR of the shares so far.
    pub label: u128,
    /// The bytes so far.
    pub packet: Vec<u8>,
    /// The serial plus one, or 0 for a slot that was never used.
    mark: u64,
    /// A bit for each party that has yet to be heard from. With none, the packet was delivered or given up.
    awaited: u16,
    /// The last sweep found it waiting.
    is_old: bool,
}

impl Slot {
    /// Notes that a party's part is whole, and says whether it was the last.
    #[inline]
    pub fn complete(&mut self, party: u8) -> bool {
        self.awaited &= !(1 << party);
        self.awaited == 0
    }
}

#[derive(Default)]
pub struct Window(Vec<Slot>);

impl Window {
    /// The packet's slot, unless `party` has had its say or the packet is past. `abandoned` counts one that it displaces.
    #[inline]
    pub fn awaiting(&mut self, serial: u64, party: u8, parties: u16, abandoned: &mut u64) -> Option<&mut Slot> {
        if self.0.is_empty() {
            self.0.resize(SLOTS, Slot::default());
        }
        let slot = &mut self.0[serial as usize % SLOTS];
        if slot.mark <= serial {
            *abandoned += u64::from(slot.awaited != 0);
            (slot.mark, slot.label, slot.awaited, slot.is_old) = (serial + 1, 0, parties, false);
            slot.packet.clear();
        }
        (slot.mark == serial + 1 && slot.awaited & 1 << party != 0).then_some(slot)
    }

    /// Gives up the packets that were already waiting at the last sweep, and counts them.
    pub fn sweep(&mut self) -> u64 {
        let mut abandoned = 0;
        for slot in self.0.iter_mut().filter(|slot| slot.awaited != 0) {
            if std::mem::replace(&mut slot.is_old, true) {
                (slot.awaited, slot.packet) = (0, Vec::new());
                abandoned += 1;
            }
        }
        abandoned
    }
}
