//! The examples in docs/api.md, with real grpcurl.

use std::{env, fs, path::Path, process::Command};

use ixward_directory::Side;
use serde_json::Value;

use super::Site;

const END_OF_COMMAND: &str = "-- end of a command --\n";

#[derive(Default)]
struct Example {
    command: String,
    shown: Vec<String>,
}

fn examples(page: &str) -> Vec<Example> {
    let mut all = Vec::<Example>::new();
    let blocks = page.split("```console\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    for line in blocks.flat_map(str::lines) {
        match (line.strip_prefix("$ "), all.last_mut()) {
            (Some(command), _) => all.push(Example { command: command.into(), ..Example::default() }),
            (None, Some(last)) if last.command.ends_with('\\') => last.command = format!("{}\n{line}", last.command),
            (None, last) => last.unwrap().shown.push(line.into()),
        }
    }
    all
}

/// `...` stands for any lines. A comma at a line's end does not count, since a later version may add a field.
fn agrees(shown: &[String], printed: &[&str]) -> bool {
    match (shown, printed) {
        ([gap, rest @ ..], _) if gap == "..." => (0..=printed.len()).any(|skipped| agrees(rest, &printed[skipped..])),
        ([want, shown @ ..], [got, printed @ ..]) => {
            want.trim_end_matches(',') == got.trim_end_matches(',') && agrees(shown, printed)
        }
        _ => shown.is_empty() && printed.is_empty(),
    }
}

#[test]
fn the_examples_print_what_the_manual_shows() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let examples = examples(&fs::read_to_string(repository.join("docs/api.md")).unwrap());
    assert!(examples.len() > 10);
    let (site, _servers) = Site::with_servers();
    let _agent = site.join("one", 1);
    let log = site.text("one.log");
    let listening: Value = serde_json::from_str(log.lines().find(|line| line.contains("monitoring")).unwrap()).unwrap();

    // One shell runs all, because an example may use what an earlier one defined.
    let script = examples.iter().map(|example| format!("{}\nprintf %s '{END_OF_COMMAND}'\n", example.command));
    let registry = &site.registries[Side::A];
    let output = Command::new("bash")
        .args(["-c", &format!("exec 2>&1\n{}", script.collect::<String>())])
        .current_dir(&registry.folder)
        .env_clear()
        .env("PATH", format!("{}:{}", repository.join(".tools/bin").display(), env::var("PATH").unwrap()))
        .env("REGISTRY", registry.address.endpoint.to_string())
        .env("SOCKET", site.desk.path("one.sock"))
        .env("MONITORING", listening["address"].as_str().unwrap())
        .output()
        .unwrap();

    let transcript = String::from_utf8(output.stdout).unwrap();
    let outputs: Vec<_> = transcript.split_terminator(END_OF_COMMAND).collect();
    assert_eq!(outputs.len(), examples.len(), "{transcript}");
    for (Example { command, shown }, printed) in examples.iter().zip(outputs) {
        assert!(
            agrees(shown, &printed.lines().collect::<Vec<_>>()),
            "{command} printed:\n{printed}\nof:\n{transcript}"
        );
    }
}
