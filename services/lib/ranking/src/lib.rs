//! A member's import policy and BGP's decision process.
