//! The program, run as its users run it.

#![cfg(test)]

mod configuration;
mod monitor;
