//! Random worlds. `statecast soak` runs as many more as you like.

use std::ops::Range;

use statecast_sim::RandomWorld;

fn soak(seeds: Range<u64>) {
    for seed in seeds {
        if let Some(violation) = RandomWorld::new(seed).run().violation {
            panic!("{violation}\nreplay it with `statecast soak --seeds {seed} --story`");
        }
    }
}

#[test]
fn c1_to_c11_hold_in_the_first_200_random_worlds() {
    soak(0..200);
}

#[test]
fn c1_to_c11_hold_in_the_next_200_random_worlds() {
    soak(200..400);
}

#[test]
fn c11_a_seed_tells_the_same_story_each_time() {
    let story = |seed| RandomWorld::new(seed).story(true).run();
    assert_eq!(story(1), story(1));
    assert_ne!(story(1).story, story(2).story);
}
