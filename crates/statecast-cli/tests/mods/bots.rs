use serde_json::{Value, json};

use super::*;

fn server(settings: &str) -> (tempfile::TempDir, Running, String) {
    let folder = tempfile::tempdir().unwrap();
    assert!(run(&folder, "new hello").0);
    fs::write(folder.path().join("settings.toml"), settings).unwrap();
    let mut server = Running::start(folder.path(), "serve hello --settings settings.toml");
    let address = server.after("join at ");
    (folder, server, address)
}

#[test]
fn bots_that_watch_report_what_they_saw() {
    let (folder, _server, address) = server("password = 'swordfish'");
    let (is_fine, printed, errors) =
        run(&folder, &format!("bots {address} --clients 20 --seconds 5 --json --password swordfish"));
    assert!(is_fine, "{printed}{errors}");
    let report: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!([&report["joined"], &report["loaded"], &report["failures"]], [&json!(20), &json!(20), &json!({})]);
    assert!(report["entities"]["least"].as_f64() > Some(20.0), "each sees all the players: {report}");
    assert!(report["kbit_down"]["least"].as_f64() > Some(0.0), "{report}");
}

#[test]
fn bots_run_scripts_and_one_that_fails_fails_the_run() {
    let (folder, _server, address) = server("");
    fs::create_dir(folder.path().join("bot")).unwrap();
    fs::write(folder.path().join("bot/client.lua"), "print('I am ' .. ThePlayer.name)\nnope()").unwrap();
    let (is_fine, printed, errors) = run(&folder, &format!("bots {address} hello bot --clients 2 --seconds 5"));
    assert!(!is_fine && errors.contains("bot/client.lua:2"), "{errors}");
    assert_eq!(printed.matches("] I am Player ").count(), 2, "{printed}");
    assert!(printed.contains("2 of 2 bots joined and 2 loaded") && printed.contains("Script errors: 2."), "{printed}");
}

#[test]
fn bots_that_are_refused_are_counted_by_reason() {
    let (folder, _server, address) = server("max_clients = 2");
    let (is_fine, printed, _) = run(&folder, &format!("bots {address} --clients 5 --seconds 5"));
    assert!(!is_fine && printed.contains("2 of 5 bots joined"), "{printed}");
    assert!(printed.lines().any(|line| line.starts_with("3 failed: ") && line.contains("full")), "{printed}");
}
