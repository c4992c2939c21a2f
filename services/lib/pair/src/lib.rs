//! The link over which two route servers compute.
