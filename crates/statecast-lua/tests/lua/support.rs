use statecast_lua::{Mod, ModSettings, Output, Simulation};
use statecast_sim::{LinkSettings, Sim};

pub(crate) fn new_mod(name: &str, files: &[(&str, &str)]) -> Mod {
    Mod::new(name, files.iter().copied()).unwrap()
}

/// Everything that was said, in lines such as `server: text` and `1 error: text`.
pub(crate) fn said(simulation: &mut Simulation) -> Vec<String> {
    let line = |(client, output): (Option<statecast::ClientId>, Output)| {
        let node = client.map_or("server".into(), |client| client.to_string());
        match output {
            Output::Print(text) => format!("{node}: {text}"),
            Output::Error(text) => format!("{node} error: {text}"),
            other => format!("{node} warning: {}", other.text()),
        }
    };
    simulation.take_output().into_iter().map(line).collect()
}

/// Two seconds of a server and its clients.
pub(crate) fn play(mods: &[Mod], settings: &ModSettings, clients: usize) -> Vec<String> {
    let mut simulation = Simulation::new(Sim::new(1), mods, settings).unwrap();
    (0..clients).for_each(|_| _ = simulation.add_client(LinkSettings::default()).unwrap());
    (0..60).for_each(|_| simulation.step());
    said(&mut simulation)
}

/// What a server alone says, with this as the server.lua of the mod `m`.
pub(crate) fn serve(script: &str, settings: &ModSettings) -> Vec<String> {
    play(&[new_mod("m", &[("server.lua", script)])], settings, 0)
}

#[track_caller]
pub(crate) fn assert_start(lines: &[String], starts: &[&str]) {
    let is_so = lines.len() == starts.len() && lines.iter().zip(starts).all(|(line, start)| line.starts_with(start));
    assert!(is_so, "{lines:#?} do not start with {starts:#?}");
}
