//! Keys and the directory that both operators sign.
