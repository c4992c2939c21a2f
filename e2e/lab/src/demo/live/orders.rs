//! What a running lab can be told from outside, and the socket that carries it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use anyhow::{Context, Result, anyhow};
use clap::{Subcommand, ValueEnum};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::stage::MEMBERS;

/// A shell script in the lab's folder, whose arguments are an order.
pub const SCRIPT: &str = "order";
const SOCKET: &str = "orders.sock";

#[derive(Clone, Copy, Deserialize, Serialize, Subcommand)]
pub enum Order {
    /// Flood a member's server, in place of any earlier flood and beside traffic that it wants
    Flood {
        #[arg(value_parser = position)]
        member: usize,
        #[arg(default_value = "dns")]
        attack: Attack,
    },
    /// End the flood at a member
    Calm {
        #[arg(value_parser = position)]
        member: usize,
    },
    /// Have the exchange drop half of what its filter passes to a member
    Cheat {
        #[arg(value_parser = position)]
        member: usize,
    },
    /// Have it stop cheating
    Honest,
    /// Have transit drop some of the surelink's packets from Alder to Birch
    Drop,
    /// Have it carry them all again
    Heal,
}

#[derive(Clone, Copy, Deserialize, Serialize, ValueEnum, PartialEq, Eq, PartialOrd, Ord)]
pub enum Attack {
    Dns,
    Ntp,
    Memcached,
    Syn,
    Fragments,
}

fn position(name: &str) -> Result<usize> {
    let found = MEMBERS.iter().position(|member| member.name.eq_ignore_ascii_case(name));
    found.with_context(|| format!("the members are {}", MEMBERS.map(|member| member.name).join(", ")))
}

impl Order {
    /// Gives it to the lab in a folder, and waits until it has been carried out.
    pub fn send(self, folder: &Path) -> Result<()> {
        let lab = UnixStream::connect(folder.join(SOCKET));
        let lab = lab.with_context(|| format!("no lab is running in {}", folder.display()))?;
        write_line(&lab, &self)?;
        read_line::<Result<(), String>>(&lab).context("the lab has ended")?.map_err(|complaint| anyhow!(complaint))
    }
}

/// An order whose sender is waiting.
pub struct Request {
    order: Order,
    sender: UnixStream,
}

impl Request {
    pub fn answer(self, obey: impl FnOnce(Order) -> Result<()>) {
        // The sender may have gone.
        let _ = write_line(&self.sender, &obey(self.order).map_err(|error| format!("{error:#}")));
    }
}

/// Starts to take orders, and writes the script that sends them.
pub fn listen(folder: &Path) -> Result<Receiver<Request>> {
    let (listener, (requests, received)) = (UnixListener::bind(folder.join(SOCKET))?, mpsc::channel());
    thread::spawn(move || {
        let read = |sender| Some(Request { order: read_line(&sender).ok()?, sender });
        listener.incoming().flatten().filter_map(read).try_for_each(|request| requests.send(request))
    });
    let program = std::env::current_exe()?;
    let words = [&*program.to_string_lossy(), "order", "--lab", &folder.to_string_lossy()].map(String::from);
    fs::write(folder.join(SCRIPT), format!("exec {} \"$@\"\n", shlex::try_join(words.iter().map(String::as_str))?))?;
    Ok(received)
}

fn write_line(mut stream: &UnixStream, value: &impl Serialize) -> Result<()> {
    Ok(writeln!(stream, "{}", serde_json::to_string(value)?)?)
}

fn read_line<T: DeserializeOwned>(stream: &UnixStream) -> Result<T> {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}
