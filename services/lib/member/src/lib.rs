//! One member's connection to the route servers.
