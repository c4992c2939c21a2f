//! Load-aware route selection in epochs, without I/O.
