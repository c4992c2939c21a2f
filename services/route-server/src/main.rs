//! One of the two servers that dispatch routes without learning who gets them.

fn main() {}
