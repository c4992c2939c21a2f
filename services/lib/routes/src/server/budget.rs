//! The size of a batch, or of a note between the servers.

/// How much more a batch may take. Large batches save messages; small ones keep latency and buffers low.
pub(super) struct Budget {
    routes: usize,
    bytes: usize,
}

impl Budget {
    const OUTPUTS: usize = 1 << 18;
    const BYTES: usize = 256 << 10;

    pub fn new(recipients: usize) -> Self {
        Self { routes: (Self::OUTPUTS / recipients.max(1)).max(1), bytes: Self::BYTES }
    }

    /// Allows anything while some budget is left, so that even the largest update fits a batch.
    pub fn spend(&mut self, routes: usize, bytes: usize) -> bool {
        let allowed = self.routes > 0 && self.bytes > 0;
        self.routes = self.routes.saturating_sub(routes);
        self.bytes = self.bytes.saturating_sub(bytes);
        allowed
    }
}
