//! The BGP speaker that joins a member's router to the private route server.

fn main() {}
