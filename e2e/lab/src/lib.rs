//! Real routers in network namespaces: the demo and the end-to-end tests.
