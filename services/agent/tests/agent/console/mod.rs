//! The member console, as a browser reaches it.

mod access;
mod glass;
mod others;
mod texts;

use std::fs;

use ixward_lab::Browser;

use crate::harness::{Agent, LISTENING, Lab, eventually, refused};

const INDEX: &str = "<!doctype html><title>console</title>";

/// An agent with pages, these further keys of `console`, and these further lines of configuration.
fn start(lab: &Lab, keys: &str, lines: &str, files: &[(&str, &str)]) -> Agent {
    let config = lab.configure(0, &format!("{LISTENING}\nconsole: {{files: pages, {keys}}}\n{lines}"));
    fs::create_dir_all(config.with_file_name("pages/assets")).expect("a folder");
    for (name, text) in [("pages/index.html", INDEX)].iter().chain(files) {
        fs::write(config.with_file_name(name), text).expect("a file");
    }
    Agent::start(config)
}

async fn sign_in(agent: &Agent) -> Browser {
    eventually("the agent's socket", async || ixward_transport::connect_local(&agent.file("api")).await.ok()).await;
    Browser::signed_in(&agent.file("api")).await.expect("a session")
}
