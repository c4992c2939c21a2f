//! A whole exchange on one machine, for replays, demos and tests.
