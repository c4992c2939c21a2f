//! Namespaces with no route out, and the processes that run in them.

mod namespace;
mod process;
mod sandbox;
mod test;

pub use namespace::Namespace;
pub use process::{Daemon, eventually, eventually_after, output};
pub use sandbox::Sandbox;
pub use test::sandboxed;
