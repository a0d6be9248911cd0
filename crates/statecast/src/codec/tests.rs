use super::*;
use crate::bits::{BitReader, BitWriter, Malformed, low_bits};

/// SplitMix64.
struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, limit: u32) -> u32 {
        (self.next() % u64::from(limit)) as u32
    }

    /// Small blocks have paths of their own, so they come up often.
    fn count(&mut self) -> usize {
        let limit = [6, 64][self.below(2) as usize];
        1 + self.below(limit) as usize
    }

    fn widths(&mut self) -> Vec<u8> {
        let lanes = [1, 3, MAX_LANES as u32][self.below(3) as usize];
        (0..=self.below(lanes)).map(|_| (1 + self.below(40)).min(32) as u8).collect()
    }

    /// Each lane moved by a drift and by noise of its own size, with some values left alone and some thrown far.
    fn disturb(&mut self, lanes: &[Lane], widths: &[u8]) -> Vec<Lane> {
        let lanes = lanes.iter().zip(widths).map(|(lane, &width)| {
            let (noise, resting, wild) = (self.below(40).saturating_sub(7), self.below(24), self.below(3));
            let (drift, mut offset) = (self.below(6).saturating_sub(3), 0);
            lane.map(|value| {
                offset += drift;
                let change = match self.below(20) {
                    roll if roll < wild => [self.next() as u32, 1 << (width - 1)][self.below(2) as usize],
                    roll if roll < resting => 0,
                    _ => (low_bits(self.next(), noise) as u32).wrapping_sub((1u64 << noise >> 1) as u32),
                };
                low_bits(value.wrapping_add(change).wrapping_add(offset).into(), width.into()) as u32
            })
        });
        lanes.collect()
    }

    /// Bytes of varying density, since long runs of zeros and ones reach the rare codes.
    fn garbage(&mut self) -> Vec<u8> {
        let density = self.below(9);
        (0..self.below(400)).map(|_| (0..8).fold(0, |byte, _| byte << 1 | u8::from(self.below(8) < density))).collect()
    }
}

/// Checks that `read` takes exactly the bits written and fails without the last byte. Returns its value and the size.
#[track_caller]
fn round_trip<T>(
    write: impl Fn(&mut BitWriter),
    read: impl Fn(&mut BitReader<'_>) -> Result<T, Malformed>,
) -> (T, usize) {
    let mut w = BitWriter::new();
    write(&mut w);
    let bytes = w.to_bytes();
    let mut r = BitReader::new(&bytes);
    let value = read(&mut r).unwrap();
    assert_eq!(r.position(), w.len());
    if let Some((_, cut)) = bytes.split_last() {
        assert!(read(&mut BitReader::new(cut)).is_err());
    }
    (value, w.len())
}

#[track_caller]
fn field_bits(
    count: usize,
    now: &[Lane],
    write: impl Fn(&mut BitWriter),
    read: impl Fn(&mut BitReader<'_>, &mut [Lane]) -> Result<(), Malformed>,
) -> usize {
    let (out, bits) = round_trip(write, |r| {
        let mut out = vec![[u32::MAX; 64]; now.len()];
        read(r, &mut out).map(|()| out)
    });
    out.iter().zip(now).for_each(|(out, now)| assert_eq!(out[..count], now[..count]));
    bits
}

#[track_caller]
fn changes_bits(widths: &[u8], count: usize, now: &[Lane], past: &Past<'_>) -> usize {
    let write = |w: &mut BitWriter| write_changes(w, widths, count, now, past);
    field_bits(count, now, write, |r, out| read_changes(r, widths, count, past, out))
}

#[track_caller]
fn values_bits(widths: &[u8], count: usize, now: &[Lane], base: &[u32]) -> usize {
    let write = |w: &mut BitWriter| write_values(w, widths, count, now, base);
    field_bits(count, now, write, |r, out| read_values(r, widths, count, base, out))
}

#[track_caller]
fn slots_bits(slots: &[u32]) -> usize {
    let read = |r: &mut BitReader<'_>| {
        let mut out = vec![9, 9];
        read_slots(r, &mut out).map(|()| out)
    };
    let (out, bits) = round_trip(|w| write_slots(w, slots), read);
    assert_eq!(out, slots);
    bits
}

#[track_caller]
fn subset_bits(mask: u64, count: usize) -> usize {
    let (out, bits) = round_trip(|w| write_subset(w, mask, count), |r| read_subset(r, count));
    assert_eq!(out, mask);
    bits
}

fn lane(mut value: impl FnMut(u32) -> u32) -> [Lane; 1] {
    [std::array::from_fn(|index| value(index as u32))]
}

/// Where entities that each keep their own speed are at `tick`.
fn gliding(tick: u32) -> [Lane; 1] {
    lane(|index| (index * 977 + tick * (index * 5 + 20)).wrapping_sub(30_000))
}

#[test]
fn slots_round_trip_however_they_are_spread() {
    let mut random = Random(1);
    for _ in 0..5_000 {
        let span = 1 << random.below(25);
        let start = random.below((1 << 24) - span + 1) >> random.below(25);
        let mut slots: Vec<u32> = (0..random.count()).map(|_| start + random.below(span)).collect();
        slots.sort_unstable();
        slots.dedup();
        slots_bits(&slots);
    }
    slots_bits(&[0, (1 << 24) - 1]);
    slots_bits(&[(1 << 24) - 1]);
}

#[test]
fn a_run_of_slots_costs_under_half_a_bit_each() {
    assert!(slots_bits(&(640..704).collect::<Vec<_>>()) < 32);
}

#[test]
fn subsets_round_trip() {
    let mut random = Random(2);
    for count in 1..=64 {
        for _ in 0..100 {
            let sparse = (0..random.below(5)).fold(random.next(), |mask, _| mask & random.next());
            for mask in [sparse, !sparse] {
                subset_bits(low_bits(mask, count as u32).max(1), count);
            }
        }
    }
}

#[test]
fn a_subset_of_all_costs_one_bit_at_most() {
    assert_eq!([subset_bits(1, 1), subset_bits(3, 2), subset_bits(u64::MAX, 64)], [0, 1, 1]);
}

#[test]
fn changes_round_trip_and_never_cost_much_more_than_absolute_values() {
    let mut random = Random(3);
    for _ in 0..10_000 {
        let (widths, count) = (random.widths(), random.count());
        let older = random.disturb(&vec![[0; 64]; widths.len()], &widths);
        let newer = random.disturb(&older, &widths);
        let (age, gap) = [(1, 1), (1 + random.below(63), random.below(63)), (3, 0)][random.below(3) as usize];
        let mut ahead = newer.clone();
        if random.below(2) == 0 {
            let pairs = ahead.as_flattened_mut().iter_mut().zip(older.as_flattened());
            pairs.for_each(|(value, &older)| *value = value.wrapping_mul(2).wrapping_sub(older));
        }
        let now = random.disturb(&ahead, &widths);
        let past = Past { newer: &newer, older: if gap == 0 { &[] } else { &older }, age, gap };
        let absolute: usize = widths.iter().map(|&width| usize::from(width) * count).sum();
        let bits = changes_bits(&widths, count, &now, &past);
        assert!(bits <= absolute + 11 * widths.len(), "{bits} bits for {count} of {widths:?}");
    }
}

#[test]
fn values_round_trip() {
    let mut random = Random(4);
    for _ in 0..10_000 {
        let (widths, count) = (random.widths(), random.count());
        let base: Vec<u32> = widths.iter().map(|&width| low_bits(random.next(), width.into()) as u32).collect();
        let start: Vec<Lane> = base.iter().map(|&base| [[base; 64], [0; 64]][random.below(2) as usize]).collect();
        values_bits(&widths, count, &random.disturb(&start, &widths), &base);
    }
}

#[test]
fn steady_motion_costs_only_a_header() {
    for gap in [1, 2, 4] {
        let past = Past { newer: &gliding(10), older: &gliding(10 - gap), age: 5, gap };
        assert_eq!(changes_bits(&[32], 64, &gliding(15), &past), 4);
    }
}

#[test]
fn an_angle_is_extrapolated_through_its_wrap() {
    let turning = |tick: u32| lane(|index| (960 + index + tick * 30) % 1024);
    let past = Past { newer: &turning(1), older: &turning(0), age: 3, gap: 1 };
    assert_eq!(changes_bits(&[10], 64, &turning(4), &past), 4);
}

#[test]
fn a_teleport_costs_its_own_length_and_spoils_neither_its_block_nor_later_ones() {
    let mut random = Random(5);
    let (older, newer) = (gliding(0), gliding(1));
    let mut bell = || (0..4).map(|_| random.below(5)).sum::<u32>().wrapping_sub(8);
    let mut now = gliding(4).map(|lane| lane.map(|value| value.wrapping_add(bell())));
    let smooth = changes_bits(&[32], 64, &now, &Past { newer: &newer, older: &older, age: 3, gap: 1 });

    let mut before = older;
    before[0][9] = 1_000_000;
    let after = changes_bits(&[32], 64, &now, &Past { newer: &newer, older: &before, age: 3, gap: 1 });
    now[0][9] = 1_000_000;
    let during = changes_bits(&[32], 64, &now, &Past { newer: &newer, older: &older, age: 3, gap: 1 });
    assert!(during <= smooth + 32 && after <= smooth + 20, "{smooth} bits became {during}, then {after}");
}

#[test]
fn values_that_jump_are_not_extrapolated() {
    let mut random = Random(6);
    let older = lane(|_| 200);
    let newer = lane(|_| 190 - random.below(60));
    let now = lane(|index| newer[0][index as usize] - 1 - random.below(8));
    for count in [3, 10, 64] {
        let plain = changes_bits(&[8], count, &now, &Past { newer: &newer, older: &[], age: 3, gap: 0 });
        let bits = changes_bits(&[8], count, &now, &Past { newer: &newer, older: &older, age: 3, gap: 1 });
        assert!(bits <= plain + 2, "{bits} bits against {plain} for {count}");
    }
}

#[test]
fn jitter_in_the_speeds_of_walkers_is_evened_out() {
    let mut random = Random(9);
    let walking = |tick: u32| lane(|index| if index % 2 == 0 { 5_000 + 40 * tick } else { 5_000 - 40 * tick });
    let older = walking(0).map(|lane| lane.map(|value| value + random.below(2) * 16 - 8));
    let past = Past { newer: &walking(1), older: &older, age: 3, gap: 1 };
    // Each one's own speed is 24 out after three ticks, which would take six bits.
    assert!(changes_bits(&[32], 64, &walking(4), &past) <= 64 * 5 + 11);
}

#[test]
fn a_lone_entity_pays_for_no_lane_headers() {
    let [older, newer, now] = [0, 1, 4].map(|tick| [[100 + 4 * tick; 64], [900 - 4 * tick; 64], [0; 64]]);
    let past = Past { newer: &newer, older: &older, age: 3, gap: 1 };
    assert_eq!(changes_bits(&[32; 3], 1, &now, &past), 8);
}

#[test]
fn one_flag_costs_one_bit() {
    let past = Past { newer: &[[0; 64]], older: &[[1; 64]], age: 3, gap: 1 };
    assert_eq!(changes_bits(&[1], 1, &[[1; 64]], &past), 1);
}

#[test]
fn consecutive_ids_equal_prefabs_and_defaults_cost_the_same_for_any_count() {
    let ids = [lane(|index| 70_000 + index)[0], [3; 64]];
    assert_eq!(values_bits(&[32, 32], 64, &ids, &[0, 0]), values_bits(&[32, 32], 2, &ids, &[0, 0]));
    assert!(values_bits(&[32, 32], 64, &ids, &[0, 0]) <= 40);
    assert!(values_bits(&[32], 64, &[[5; 64]], &[0]) <= 14);
    assert_eq!(values_bits(&[8], 64, &[[100; 64]], &[100]), 1);
}

#[test]
fn scattered_values_cost_the_bits_of_their_range() {
    let mut random = Random(7);
    let scattered = lane(|_| random.below(1 << 18).wrapping_sub(5_000_000));
    assert!(values_bits(&[32], 64, &scattered, &[0]) <= 64 * 18 + 40);
}

#[test]
fn garbage_gives_an_error_or_values_within_their_bounds() {
    let mut random = Random(8);
    let (mut accepted, mut refused) = (0, 0);
    for _ in 0..20_000 {
        let (bytes, widths, count) = (random.garbage(), random.widths(), random.count());
        let mut slots = Vec::new();
        if read_slots(&mut BitReader::new(&bytes), &mut slots).is_ok() {
            assert!((1..=64).contains(&slots.len()) && slots.is_sorted_by(|a, b| a < b));
            assert!(slots.iter().all(|&slot| slot < 1 << 24));
        }
        if let Ok(mask) = read_subset(&mut BitReader::new(&bytes), count) {
            assert!(mask != 0 && mask == low_bits(mask, count as u32));
        }

        let older = random.disturb(&vec![[0; 64]; widths.len()], &widths);
        let newer = random.disturb(&older, &widths);
        let past = Past { newer: &newer, older: &older, age: 1 + random.below(63), gap: random.below(63) };
        let base: Vec<u32> = newer.iter().map(|lane| lane[0]).collect();
        let mut out = vec![[u32::MAX; 64]; widths.len()];
        let result = match random.below(2) {
            0 => read_changes(&mut BitReader::new(&bytes), &widths, count, &past, &mut out),
            _ => read_values(&mut BitReader::new(&bytes), &widths, count, &base, &mut out),
        };
        if result.is_ok() {
            accepted += 1;
            for (lane, &width) in out.iter().zip(&widths) {
                assert!(lane[..count].iter().all(|&value| u64::from(value) >> width == 0));
            }
        } else {
            refused += 1;
        }
    }
    assert!(accepted > 1_000 && refused > 1_000, "{accepted} accepted and {refused} refused");
}
