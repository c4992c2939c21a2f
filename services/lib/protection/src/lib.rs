//! A member's filter contracts.
