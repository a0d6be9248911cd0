//! How a game feels on a poor link: `cargo xtask bench feel [--json]`.
//!
//! Everything runs in simulated time from fixed seeds, so the figures do not depend on the machine or the build.

mod display;
mod plot;
mod prediction;

use std::error::Error;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use statecast_sim::LinkSettings;

const USAGE: &str = "\
Usage: cargo xtask bench feel [--json] [--plot FILE.svg]

The figures on the Quake trace, and their plot, need the recordings in the folder that STATECAST_TRACES names.";

/// One figure.
#[derive(Debug)]
struct Row {
    name: String,
    value: f64,
    note: String,
}

impl Row {
    fn new(name: impl Into<String>, value: f64, note: impl Into<String>) -> Row {
        Row { name: name.into(), value: (value * 1e4).round() / 1e4, note: note.into() }
    }
}

/// A round trip of 150 ms, with up to 20 ms more and 5% loss in each direction.
fn poor_link() -> LinkSettings {
    LinkSettings::default().delay(Duration::from_millis(75)).jitter(Duration::from_millis(20)).loss(0.05)
}

fn rows(plot: Option<PathBuf>) -> Result<Vec<Row>, Box<dyn Error>> {
    let Some(traces) = std::env::var_os("STATECAST_TRACES") else {
        if plot.is_some() {
            return Err("the plot is of the Quake trace, and STATECAST_TRACES is not set".into());
        }
        eprintln!("feel: the figures on the Quake trace are left out, since STATECAST_TRACES is not set");
        return Ok(prediction::rows()?);
    };
    let (shown, svg) = display::measure(traces.as_ref())?;
    if let Some(path) = plot {
        std::fs::write(&path, svg).map_err(|error| format!("cannot write {path:?}: {error}"))?;
    }
    Ok(prediction::rows()?.into_iter().chain(shown).collect())
}

fn json(rows: &[Row]) -> String {
    let rows = rows.iter().map(|row| serde_json::json!({ "name": row.name, "value": row.value, "note": row.note }));
    format!("{:#}", serde_json::Value::from_iter(rows))
}

fn table(rows: &[Row]) -> String {
    let width = rows.iter().map(|row| row.name.len()).max().unwrap_or(0);
    rows.iter().map(|row| format!("{:width$}  {:>9}  {}", row.name, row.value, row.note)).collect::<Vec<_>>().join("\n")
}

fn run(arguments: &[String]) -> Result<String, String> {
    let (mut format, mut plot): (fn(&[Row]) -> String, _) = (table, None);
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--json" => format = json,
            "--plot" => plot = Some(arguments.next().ok_or(format!("--plot needs a file\n\n{USAGE}"))?.into()),
            "--help" | "-h" => return Ok(USAGE.into()),
            _ => return Err(format!("{argument:?} is not understood\n\n{USAGE}")),
        }
    }
    rows(plot).map(|rows| format(&rows)).map_err(|error| error.to_string())
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    match run(&arguments) {
        Ok(text) => {
            println!("{text}");
            ExitCode::SUCCESS
        }
        Err(message) => {
            eprintln!("feel: {message}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_has_a_name_and_a_value_in_each_row() {
        let rows: serde_json::Value = serde_json::from_str(&json(&[Row::new("late", 0.123456, "a \"note\"")])).unwrap();
        assert_eq!((rows[0]["name"].as_str(), rows[0]["value"].as_f64()), (Some("late"), Some(0.1235)));
    }

    #[test]
    fn an_unknown_argument_is_named_beside_the_usage() {
        let error = run(&["--jsno".into()]).unwrap_err();
        assert!(error.contains("--jsno") && error.contains(USAGE), "{error}");
    }
}
