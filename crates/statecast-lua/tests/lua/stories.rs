//! Runs each story of `tests/stories/topics`, on a clean link and a bad one, with the contract checked.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use statecast_lua::{Mod, ModSettings, Output, Simulation};
use statecast_sim::{LinkSettings, Sim};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stories");

fn bad_link() -> LinkSettings {
    LinkSettings::default().delay(Duration::from_millis(40)).loss(0.1).duplication(0.05)
}

/// What went wrong.
fn tell(topic: &str, story: &str, link: &LinkSettings, seed: u64) -> Vec<String> {
    let (is_over, module, name) = (Rc::new(Cell::new(false)), format!("topics/{topic}"), story.to_owned());
    let asked = Rc::clone(&is_over);
    let settings = ModSettings::default()
        .seed(seed)
        .time_limit(Duration::from_secs(60))
        .function("topic", move |_, _| Ok(module.as_str().into()))
        .function("story", move |_, _| Ok(name.as_str().into()))
        .function("is_over", move |_, _| Ok(asked.get().into()));
    let mut sim = Sim::new(seed);
    sim.check_contract();
    let mut simulation = Simulation::new(sim, &[Mod::load(FOLDER).unwrap()], &settings).unwrap();
    for tick in 0..=360 {
        is_over.set(tick == 360);
        for _ in [0, 0, 180].iter().filter(|start| **start == tick) {
            simulation.add_client(link.clone()).unwrap();
        }
        simulation.step();
    }

    let mut by_node = BTreeMap::<_, Vec<Output>>::new();
    simulation.take_output().into_iter().for_each(|(node, output)| by_node.entry(node).or_default().push(output));
    let mut faults = Vec::from_iter((by_node.len() != 4).then(|| "a node has said nothing".to_string()));
    for (node, all) in by_node {
        let (prints, complaints): (Vec<_>, Vec<_>) = all.iter().partition(|output| matches!(output, Output::Print(_)));
        let wanted: Vec<_> = prints.iter().filter_map(|print| print.text().strip_prefix("complains: ")).collect();
        let heard: Vec<_> = complaints.iter().map(|complaint| complaint.text()).collect();
        let unwanted = heard.iter().filter(|text| !wanted.iter().any(|words| text.contains(words)));
        let unheard = wanted.iter().filter(|words| !heard.iter().any(|text| text.contains(**words)));
        faults.extend(unwanted.map(|text| format!("{node:?}: {text}")));
        faults.extend(unheard.map(|words| format!("{node:?} never complained: {words}")));
        faults.extend((!all.contains(&Output::Print("done".into()))).then(|| format!("{node:?} did not finish")));
    }
    faults
}

fn tell_all(topic: &str, runs: &[(LinkSettings, u64)]) {
    let text = std::fs::read_to_string(format!("{FOLDER}/topics/{topic}.lua")).unwrap();
    let stories: Vec<_> = text.split("\nstory(").skip(1).map(|rest| rest.split('"').nth(1).unwrap()).collect();
    assert!(!stories.is_empty());
    let failure = |story: &&str| {
        let told = runs.iter().map(|(link, seed)| (seed, tell(topic, story, link, *seed)));
        told.into_iter()
            .find(|run| !run.1.is_empty())
            .map(|(seed, faults)| format!("{story} (seed {seed})\n{}", faults.join("\n")))
    };
    let failures: Vec<_> = stories.iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}

fn tell_twice(topic: &str) {
    tell_all(topic, &[(LinkSettings::default(), 0), (bad_link(), 1)]);
}

#[test]
fn d1_to_d9_netvars() {
    tell_twice("netvars");
}

#[test]
fn d10_to_d13_entities_replicas_and_classifieds() {
    tell_twice("entities");
}

#[test]
fn d14_to_d17_mod_rpcs() {
    tell_twice("rpcs");
}

#[test]
fn e1_to_e9_objects_requests_and_authority() {
    tell_twice("upside");
}

#[test]
fn the_native_module() {
    tell_twice("native");
}

/// `STATECAST_SEEDS` says how many.
#[test]
fn c1_c3_random_mods_end_with_each_client_reading_what_it_may_see() {
    let seeds = std::env::var("STATECAST_SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    let link = bad_link().reordering(0.1, Duration::from_millis(60));
    tell_all("random", &(0..seeds).map(|seed| (link.clone(), seed)).collect::<Vec<_>>());
}
