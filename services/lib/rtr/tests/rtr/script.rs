//! A cache that sends what a test tells it to, with PDUs written from RFC 8210 5.

use std::net::Ipv4Addr;

use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};

use crate::{Client, soon};

const SESSION: u16 = 7;

pub fn pdu(version: u8, kind: u8, field: u16, words: &[u32]) -> Vec<u8> {
    let head = [u32::from(version) << 24 | u32::from(kind) << 16 | u32::from(field), 8 + 4 * words.len() as u32];
    head.iter().chain(words).flat_map(|word| word.to_be_bytes()).collect()
}

pub fn reset_query(version: u8) -> Vec<u8> {
    pdu(version, 2, 0, &[])
}

pub fn serial_query(serial: u32) -> Vec<u8> {
    pdu(2, 1, SESSION, &[serial])
}

pub fn notify() -> Vec<u8> {
    pdu(2, 0, SESSION, &[0])
}

/// For `FIRST.0.0.0/8`, up to /24, from AS 1.
pub fn prefix(version: u8, announce: bool, first: u8) -> Vec<u8> {
    pdu(version, 4, 0, &[u32::from_be_bytes([announce.into(), 8, 24, 0]), Ipv4Addr::new(first, 0, 0, 0).into(), 1])
}

/// In the layout of the current draft. Without providers it is a withdrawal.
pub fn aspa(customer: u32, providers: &[u32]) -> Vec<u8> {
    pdu(2, 11, u16::from(!providers.is_empty()) << 8, &[&[customer], providers].concat())
}

pub fn answer(version: u8, serial: u32, refresh: u32, payload: &[Vec<u8>]) -> Vec<u8> {
    [pdu(version, 3, SESSION, &[]), payload.concat(), pdu(version, 7, SESSION, &[serial, refresh, 1, 7200])].concat()
}

pub struct Script {
    listener: TcpListener,
    stream: TcpStream,
}

impl Script {
    pub async fn start() -> (Self, Client) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = Client::new(&[listener.local_addr().unwrap()], json!({}));
        let (stream, _) = soon(listener.accept()).await.unwrap();
        (Self { listener, stream }, client)
    }

    /// Waits for the client's next connection. The present one stays open until then.
    pub async fn accept(&mut self) {
        self.stream = soon(self.listener.accept()).await.unwrap().0;
    }

    pub async fn exchange(&mut self, query: &[u8], reply: &[u8]) {
        let mut received = vec![0; query.len()];
        soon(self.stream.read_exact(&mut received)).await.unwrap();
        assert_eq!(received, query);
        self.send(reply).await;
    }

    /// The client may hang up before it has read everything.
    pub async fn send(&mut self, bytes: &[u8]) {
        let _ = self.stream.write_all(bytes).await;
    }

    pub async fn hang_up(&mut self) {
        let _ = self.stream.shutdown().await;
    }
}
