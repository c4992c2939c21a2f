use std::{
    io::{Read, Write},
    net::TcpStream,
};

use ixward_directory::Side::{A, B};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Site, column, wait_until};

#[test]
fn an_enrolment_that_reached_one_operator_is_finished_by_running_it_again() {
    let (mut site, _servers) = Site::with_servers();
    let enrol = site.enrol("one", &site.tokens(1));
    site.stop(B);
    let errors = site.desk.fails(&enrol, "run this again");
    assert!(errors.contains("The exchange has the key for AS64501 at 192.0.2.1.\nThe partner does not"), "{errors}");
    site.start(B);
    wait_until("the dispute", || column(&site.ask(B, "member disputes"), "kind") == json!(["unconfirmed"]));
    assert_eq!(site.ask(A, "member port show 192.0.2.1")["state"], "pending");

    let enrolled = site.desk.json(&format!("{enrol} --wait"));
    assert_eq!(enrolled["directory"], serde_json::to_value(site.registries.directory_config()).unwrap());
    assert_eq!(enrolled["public_key"], site.desk.json("key show one.key")["public_key"]);
    assert_eq!(site.desk.json(&site.enrol("one", "--wait")), enrolled);
    site.desk.fails(&enrol.replace("one.key", "other.key"), "needs both operators");
}

#[test]
fn mixed_up_tokens_are_named() {
    let (site, _servers) = Site::with_servers();
    let tokens = site.tokens(1);
    site.desk.fails(&site.enrol("one", "--wait"), "give --exchange-token-file");
    site.desk
        .fails(&site.enrol("one", "--exchange-token-file B.token --partner-token-file A.token"), "nothing was sent");
    let elsewhere = site.enrol("one", &tokens).replace("--partner 127.0.0.1", "--partner localhost");
    site.desk.fails(&elsewhere, "--partner names localhost, so nothing was sent");
    assert!(!site.desk.path("one.key").exists());

    std::fs::write(site.desk.path("B.token"), site.desk.run(&site.admin(B, "member token 192.0.2.2"))).unwrap();
    site.desk.fails(&site.enrol("one", &tokens), "for different ports");
}

#[test]
fn an_agent_waits_until_both_operators_have_its_key() {
    let (site, _servers) = Site::with_servers();
    let section = site.desk.run(&site.enrol("one", &site.tokens(1)));
    site.desk.run("key new two.key");
    let mut stopped = site.agent("two", &section);
    wait_until("the reason", || site.text("two.log").contains("waiting for a directory that lists this key"));
    let log = site.text("two.log");
    let line: Value = serde_json::from_str(log.lines().find(|line| line.contains("monitoring")).unwrap()).unwrap();
    let (mut probe, mut page) = (TcpStream::connect(line["address"].as_str().unwrap()).unwrap(), String::new());
    probe.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").and_then(|()| probe.read_to_string(&mut page)).unwrap();
    assert!(page.contains("200 OK"), "{page}");
    kill_process(Pid::from_child(&stopped.0), Signal::TERM).unwrap();
    assert!(stopped.0.wait().unwrap().success());

    let _waiting = site.agent("two", &section);
    site.desk.run(&site.enrol("two", &site.tokens(2)));
    site.await_session("two");
}

#[test]
fn a_rotated_key_takes_the_place_of_the_old_one() {
    let (site, servers) = Site::with_servers();
    let _old = site.join("old", 1);
    let rotate = site.enrol("new", "--rotate-from old.key --wait");
    let section = site.desk.run(&rotate);
    assert_eq!(site.desk.run(&rotate), section);
    wait_until("the old key's streams to close", || {
        [A, B].iter().all(|&side| site.connected(&servers, side).is_empty())
    });
    let _new = site.agent("new", &section);
    site.await_session("new");
    let [before, after] = ["old", "new"].map(|name| site.desk.json(&format!("directory show {name}.accepted")));
    assert_eq!((&after["members"][0]["position"], &after["width"]), (&json!(0), &before["width"]));
    site.desk.fails(&site.enrol("third", "--rotate-from old.key"), "needs both operators");
}
