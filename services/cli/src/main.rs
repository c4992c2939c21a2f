//! The ixward command line.

fn main() {}
