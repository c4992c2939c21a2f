//! Members audit real filter instances on a bridge, and `ixward filter audit` shows what they found.

#![cfg(test)]

mod lan;
mod live;
mod offline;
